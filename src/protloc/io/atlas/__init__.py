"""Downloads from the Human Protein Atlas."""
