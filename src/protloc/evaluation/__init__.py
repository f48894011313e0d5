"""The steps of `evaluate`, and scoring a model against a sheet."""
