"""The `lbfnn` command. Each command imports what it needs when it runs, so that all start fast."""

from lbfnn.cli.app import main

__all__ = ["main"]
