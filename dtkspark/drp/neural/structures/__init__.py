"""What a network parses into. ``phrases.py`` and ``arcs.py`` hold all that differs between the two."""
