"""Training the networks that find nuclei in DNA stains and in stained tissue."""
