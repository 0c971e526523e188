"""The ``asdkit`` command."""

from asdkit.cli._main import main

__all__ = ["main"]
