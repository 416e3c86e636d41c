"""What studies and sweeps are given of the engine, which they do not import."""

import sys
from collections.abc import Sequence
from pathlib import Path

import depth360
from depth360.experiments.jobs import Check, Layer, Platform, Resolved


def platform() -> Platform:
    package = Path(depth360.__file__).absolute().parent
    in_clone = (package / "callbacks").is_symlink()  # which need not be installed
    launcher = [str(package.parent / "cli.py")] if in_clone else ["-P", "-m", "depth360"]
    return Platform([sys.executable, *launcher], _validate)


def _validate(layers: Sequence[Layer], check: Check, splits: Sequence[str]) -> Resolved:
    from depth360.engine.validation import validate  # only now, so that --help need not import Lightning

    return validate(layers, check, splits)
