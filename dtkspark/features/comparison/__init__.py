"""Which constructions and measures differ between groups of documents."""
