"""Groups of sentences, or of documents, with like syntax."""
