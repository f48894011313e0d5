"""Trains the built-in starter model: `python -m training.starter DATA`."""
