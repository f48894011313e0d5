"""Numbers with a physical meaning, which need no model."""
