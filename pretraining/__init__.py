"""Rebuilds the shipped English model from public data. dtkspark/pretrained/en2.md is its card."""
