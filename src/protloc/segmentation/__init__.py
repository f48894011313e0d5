"""Outlines of nuclei, cells and tissue, and nothing that is measured in them."""
