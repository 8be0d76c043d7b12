"""One file a kernel, with its distributed and its exact form side by side."""
