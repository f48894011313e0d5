"""Feature sets, one file each; `base` has their interface."""
