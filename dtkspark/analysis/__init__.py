"""Read vectors: explain them, search them, and describe their clusters."""
