"""SURF-ref (Coelho et al. 2013): local features that see the reference channels too."""

from protloc.features.compartments import REFERENCES
from protloc.features.surf import Surf


class SurfRef(Surf):
    """The points and descriptors of `surf`, each followed by every reference's descriptor there."""

    name = "surf-ref"
    uses = REFERENCES
