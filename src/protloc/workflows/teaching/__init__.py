"""From labels to models: what `train`, `learn` and the review page share."""
