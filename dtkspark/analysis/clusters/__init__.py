"""Groups of sentences with like syntax."""
