"""From a tree or a sentence to the vector of its fragments."""
