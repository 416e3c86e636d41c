"""Runs depth360 from a clone, without installing it."""

import sys

from depth360.__main__ import main

if __name__ == "__main__":
    sys.exit(main())
