"""One function for each command. `protloc` exports them."""
