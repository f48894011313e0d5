"""The command line: arguments, messages and exit status. It imports nothing heavy."""

from protloc.cli.app import main

__all__ = ["main"]
