"""Checking the settings that a recipe gives to a part."""

from numbers import Integral, Real

from protloc.core.errors import SetupError
from protloc.learning.base import Part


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
