"""How the protein follows the reference channels."""

from collections.abc import Collection

import numpy as np

from protloc.core.field import Role


def correlations(covariances: np.ndarray, roles: Collection[Role]) -> dict[str, np.ndarray]:
    """The protein's partial correlation with each reference, and how much they explain together.

    `covariances` is a stack of positive definite matrices, with the protein first. All stains
    rise where a cell is thick; partial correlations leave out what the other references show too.
    """
    precision = np.linalg.inv(covariances)
    own = precision[..., 0, 0]
    found = {
        f"with_{role}": -precision[..., 0, i] / np.sqrt(own * precision[..., i, i])
        for i, role in enumerate(roles, 1)
    }
    if len(roles) > 1:
        found["explained"] = np.sqrt(np.log(np.maximum(covariances[..., 0, 0] * own, 1)))
    return found
