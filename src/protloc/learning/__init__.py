"""Learners, one file each, with selection and decision rules; `base` has their interface."""
