"""Finding cells in a field, and what can be said of them without a model."""
