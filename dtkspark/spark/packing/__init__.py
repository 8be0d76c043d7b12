"""The archive that gives executors their Python."""
