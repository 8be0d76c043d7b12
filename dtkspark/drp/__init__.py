"""Models that predict the vector of a sentence's tree from its words, and the recipes that train them."""
