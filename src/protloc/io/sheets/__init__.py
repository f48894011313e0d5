"""Sample sheets and plate maps."""
