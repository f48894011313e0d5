"""The scripts that train the networks that protloc ships."""
