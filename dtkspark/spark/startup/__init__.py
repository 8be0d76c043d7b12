"""The ways to come by a Spark session. ``session.py`` chooses among them."""
