"""The steps of `compare`."""
