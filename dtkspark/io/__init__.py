"""Locations, readers and stored folders."""
