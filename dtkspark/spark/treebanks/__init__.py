"""Training examples held on executors, and the sums of their products."""
