"""From the files that a user names to records."""
