"""The folders that dtkspark writes, and how each is committed."""
