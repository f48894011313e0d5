"""Splits, metrics, significance and tests of change."""
