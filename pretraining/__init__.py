"""Rebuilds the shipped English model from public data. dtkspark/pretrained/en.md is its card."""
