"""Which constructions differ between two corpora."""
