"""Speed, memory and quality, measured side by side. `python -m benchmarks --help` lists them."""
