"""Run every CPU benchmark, or the named ones, each in a process of its own: python -m benchmarks [NAME ...]"""

import subprocess
import sys

import torch

from depth360.runs.cost import device_name

NAMES = ("networks", "parts", "boundary", "loader", "overhead", "commands", "photos", "compare", "runs", "stitch")

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"There is no benchmark {unknown.pop()}. Choose from {', '.join(NAMES)}.")
print(f"{device_name(torch.device('cpu'))}, torch {torch.__version__}")
for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
