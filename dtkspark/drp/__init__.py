"""The Distributed Representation Parser: features, statistics, solvers and model files."""
