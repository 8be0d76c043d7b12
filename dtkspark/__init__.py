"""Syntax as feature vectors: distributed trees, and parsers that predict them."""
