"""A W&B agent that ends with the sweep command, as its trial ends with it. Its argument is the sweep's name."""

import os
import runpy
import sys

from depth360.machine import PARENT, follow_parent

if __name__ == "__main__":
    follow_parent()
    os.environ[PARENT] = str(os.getpid())
    sys.argv[1:1] = ["agent", "--forward-signals"]
    runpy.run_module("wandb", run_name="__main__")
