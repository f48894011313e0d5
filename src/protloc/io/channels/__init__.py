"""Which channel plays which role, and separating colours and stains."""
