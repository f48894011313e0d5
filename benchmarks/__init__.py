"""Every measured figure in the docs, one topic a file: `python -m benchmarks --help`."""
