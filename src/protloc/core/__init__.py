"""The types that every other package hands on."""
