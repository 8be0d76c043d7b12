"""Trees and sentences, with no knowledge of files or vectors."""
