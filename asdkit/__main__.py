"""``python -m asdkit``, the same as the ``asdkit`` command."""

import sys

from asdkit.cli import main

if __name__ == "__main__":
    sys.exit(main())
