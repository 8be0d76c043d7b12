"""Rebuilds the shipped English model from public data. docs/english-model.md describes the stages."""
