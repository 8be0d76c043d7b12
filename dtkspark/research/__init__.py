"""The paper's experiments and its baseline parser. Only the command line imports them."""
