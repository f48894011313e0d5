"""A row's way from pixels to calls, with the cache and the workers."""
