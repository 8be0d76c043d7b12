"""Raw text to tagged sentences, in the conventions of a treebank."""
