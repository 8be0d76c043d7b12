"""Paths and URIs, and the folders that dtkspark writes."""
