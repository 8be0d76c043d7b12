"""Head words and word vectors, for the smoothed tree kernel."""
