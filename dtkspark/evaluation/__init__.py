"""How well predicted vectors match the gold ones."""
