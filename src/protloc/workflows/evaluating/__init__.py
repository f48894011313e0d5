"""The splits, scores and experiments of `evaluate`."""
