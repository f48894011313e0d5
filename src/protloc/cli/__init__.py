"""The command line: arguments, messages and exit status. Heavy imports wait until a command runs."""

from protloc.cli.app import main

__all__ = ["main"]
