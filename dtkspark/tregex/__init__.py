"""Tregex, the query language for trees, written from its documentation. matcher.py is the way in."""
