"""Keeping a run as it was before its number of epochs changed, so that the change can be undone."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from depth360.errors import InputError

# In the order in which they are brought back. The record comes last, since it says that this is done.
_FILES = ("checkpoints/best.ckpt", "checkpoints/last.ckpt", "figures", "metrics.csv", "config.yaml", "run.json")


class KeptStates:
    """The states of one run that were set aside, each in ``kept/epochs-N`` under its ``trainer.max_epochs``."""

    def __init__(self, run: Path) -> None:
        self.run = run
        self.folder = run / "kept"

    def epochs(self) -> list[int]:
        names = (path.name.removeprefix("epochs-") for path in self.folder.glob("epochs-*"))
        return sorted(int(name) for name in names if name.isdecimal())

    def path(self, epochs: int) -> Path:
        return self.folder / f"epochs-{epochs}"

    def set_aside(self, epochs: int) -> None:
        """Copy the run's present state."""
        partial = self.folder / ".partial"
        with self._reporting_errors():
            _remove(partial)
            for name in _FILES:
                _copy(self.run / name, partial / name)
            _remove(self.path(epochs))
            partial.rename(self.path(epochs))

    def bring_back(self, epochs: int) -> None:
        """Make a kept state the present one. If this is cut short, it can be repeated."""
        with self._reporting_errors():
            for name in _FILES:
                target = self.run / name
                partial = self.run / ".partial"
                _remove(partial)
                _copy(self.path(epochs) / name, partial)
                if target.is_dir() or not partial.exists():
                    _remove(target)
                if partial.exists():
                    target.parent.mkdir(exist_ok=True)
                    partial.replace(target)
            _remove(partial)  # renaming a link onto another of the same file leaves both
            _remove(self.path(epochs))

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"Cannot write in {self.run}: {error}. Fix that and run the command again.") from error


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, copy_function=_link)
    elif source.exists():
        _link(source, target)


def _link(source: str | Path, target: str | Path) -> None:
    """Share a file where that is possible. Only the log is ever changed in place; the others are replaced whole."""
    if Path(source).suffix in (".ckpt", ".png"):
        try:
            return os.link(source, target)
        except OSError:
            pass
    shutil.copy2(source, target)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
