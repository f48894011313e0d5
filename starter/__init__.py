"""Trains the built-in starter model: `python -m starter DATA`."""
