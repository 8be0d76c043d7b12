"""The symbolic baseline (DSP): a treebank PCFG, whose parses are encoded as gold trees are."""
