"""Limits far above real use, so that a runaway input is refused before it takes time or memory."""

MAX_RECORD_BYTES = 4 * 2**20
MAX_TOKENS = 50_000
MAX_DEPTH = 20_000
MAX_CROSSING_ARCS = 5_000  # in one sentence; lifting each takes a pass over its words
MAX_DIM = 2**18
MAX_FIT_DIM = 2**15  # a matrix of products is 8 GB here
MAX_TAGS = 5_000
