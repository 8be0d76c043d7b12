"""The rows of a finished folder as one file for other programs."""
