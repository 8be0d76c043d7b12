"""From records to rows of vectors, with no knowledge of the engine that runs it."""
