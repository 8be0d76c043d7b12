"""A tokeniser and a sentence splitter that know no language, and learn one from a dependency treebank."""
