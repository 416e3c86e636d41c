"""Reading the scores of single panoramas."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from depth360.errors import InputError
from depth360.storage import spreadsheet_text


def read_columns(folder: Path, names: Sequence[str]) -> np.ndarray:
    """The named columns of a result's per_image.csv as text, sorted by the first."""
    path = folder / "per_image.csv"
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file))
            columns = [header.index(name) for name in names]
            rows = np.loadtxt(file, object, comments=None, delimiter=",", quotechar='"', usecols=columns, ndmin=2)
    except (OSError, ValueError, StopIteration) as error:
        raise InputError(f"{path} cannot be read ({error}). Test that checkpoint again.") from error
    return rows[np.argsort(rows[:, 0])].T


def scores_by_id(folder: Path, metric: str) -> dict[str, float]:
    """Each panorama's score under ``standard``; NaN where it has none."""
    names, values = read_columns(folder, ["id", metric])
    ids = [name[1:] if name == spreadsheet_text(name[1:]) else name for name in names]
    return {name: float(value or "nan") for name, value in zip(ids, values, strict=True)}
