"""Work that ends its own process, in a module that worker processes can import."""

import os
from pathlib import Path


def square_or_die(number, marker):
    """Dies on 3 the first time, and on 7 every time."""
    if number == 7 or (number == 3 and not Path(marker).exists()):
        Path(marker).touch()
        os._exit(1)
    return number**2
