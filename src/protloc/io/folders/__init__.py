"""Sheets from the names of files."""
