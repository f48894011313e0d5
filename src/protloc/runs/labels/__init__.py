"""The labels given to a run's cells, and retraining on them."""
