"""SubCell (Gupta et al. 2024, doi:10.1101/2024.12.06.627299), for DNA and protein alone."""

from protloc.neural.subcell.features import SubCell, checked_weights
from protloc.neural.subcell.network import CLASSES

__all__ = ["CLASSES", "SubCell", "checked_weights"]
