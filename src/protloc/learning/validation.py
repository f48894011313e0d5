"""Checking what an estimator is given: its parameters, samples and labels."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from protloc.core.errors import SetupError

if TYPE_CHECKING:
    from protloc.learning.base import Part

#: These are kept as they are, because a model's results depend on their rounding.
FLOATS = (np.float64, np.float32, np.float16)
#: The label of a sample that has none, for semi-supervised learners.
UNLABELLED = -1


class NotImagesError(SetupError, ValueError):
    """A fault of the recipe to a command, and of the data to scikit-learn."""


def check_features(part: Part, X: ArrayLike, reset: bool) -> np.ndarray:
    """A finite matrix. `reset` records its columns; otherwise they must be the recorded ones."""
    return validate_data(part, X, reset=reset, dtype=FLOATS, ensure_min_samples=int(reset))


def check_images(part: Part, X: ArrayLike, reset: bool) -> np.ndarray:
    """A stack of square 8-bit images. Its channels count as `n_features_in_`."""
    images = check_array(X, allow_nd=True, estimator=part, input_name="X")
    if images.ndim != 4:
        raise NotImagesError(
            f"The learner `{part.kind}` learns from images (sample, channel, y, x), "
            f"and was given an array of shape {images.shape}",
            'Put "pixels" among the features, and use it with no selection or outer learner.',
        )
    _, channels, height, width = images.shape
    if height != width or not 1 <= channels <= 3:
        raise ValueError(
            f"X must hold square images of 1 to 3 channels, and has shape {images.shape}."
        )
    if images.dtype != np.uint8:
        if (images != images.clip(0, 255).round()).any():
            raise ValueError("X must hold 8-bit images: whole numbers from 0 to 255.")
        images = images.astype(np.uint8)
    return validate_data(part, images, reset=reset, skip_check_array=True)


def check_labels(part: Part, y: ArrayLike | None, n_samples: int) -> np.ndarray:
    """A label for each sample, or a boolean matrix with a column for each label."""
    if y is None:
        raise ValueError(
            f"{type(part).__name__} requires y to be passed, but the target y is None."
        )
    checked = check_array(y, accept_sparse=True, ensure_2d=False, dtype=None, input_name="y")
    labels = checked.toarray() if issparse(checked) else checked
    if len(labels) != n_samples:
        raise ValueError(f"X has {n_samples} samples, but y has {len(labels)}.")
    if labels.ndim == 1 or labels.shape[1] == 1:
        return column_or_1d(labels, warn=True)
    if not np.isin(labels, (0, 1)).all():
        raise ValueError("A label matrix y may hold only 0 and 1, or False and True.")
    return labels.astype(bool)


def encode_labels(y: np.ndarray, allow_unlabelled: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's index in them. A label matrix stays as it is."""
    if y.ndim == 2:
        return np.arange(y.shape[1]), y
    labelled = np.ones(len(y), bool)
    if allow_unlabelled:
        # In a list with names, NumPy turns -1 into text.
        labelled = y.astype(str) != str(UNLABELLED) if y.dtype.kind in "OU" else y != UNLABELLED
    if not labelled.any():
        raise ValueError("y has no labelled sample.")
    # Integers are always classes, and this check would warn of one sample a class.
    if y.dtype.kind not in "biu":
        try:
            check_classification_targets(y[labelled])
        except TypeError:
            raise ValueError(
                "Labels must be all text or all integers, with none missing."
            ) from None
    numbers = np.full(len(y), UNLABELLED)
    classes, numbers[labelled] = np.unique(y[labelled], return_inverse=True)
    return classes, numbers


def check_counts(part: Part, *names: str) -> None:
    """Each of these parameters is a whole number from 1, or None."""
    for name in names:
        value = getattr(part, name)
        if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
            raise _error(part, name, "a whole number, 1 or more")


def check_positive(part: Part, *names: str, at_most: float = 1e12) -> None:
    """Each of these parameters is a number above 0, or None."""
    for name in names:
        value = getattr(part, name)
        if value is not None and not (isinstance(value, Real) and 0 < float(value) <= at_most):
            raise _error(part, name, f"a number above 0 and at most {at_most:g}")


def check_choice(part: Part, name: str, *choices: str) -> None:
    if getattr(part, name) not in choices:
        raise _error(part, name, " or ".join(f'"{choice}"' for choice in choices))


def _error(part: Part, name: str, wanted: str) -> SetupError:
    cause = f"The `{name}` of `{part.kind}` cannot be {getattr(part, name)!r}"
    return SetupError(cause, f"In the recipe, make it {wanted}.")
