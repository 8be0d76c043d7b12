"""One file for each kind of store. ``io/location.py`` picks among them by a name's scheme."""
