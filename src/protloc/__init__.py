"""Where each protein is in the cell, which patterns are new, and which proteins moved."""
