"""The types and the image operations that every other package uses."""
