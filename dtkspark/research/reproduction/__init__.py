"""The paper's experiments on any treebank, in one process."""
