"""Sheets, image files and file-name schemes."""
