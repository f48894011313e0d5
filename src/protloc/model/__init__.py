"""The model: its recipe, its training and its file."""
