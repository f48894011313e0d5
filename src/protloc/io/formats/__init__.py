"""A reader for each image format. Each gives the `Stack` of `stack`."""
