"""One file for each command, and the machinery that they share."""
