"""What the qualitative grid shows: choosing its panoramas and details, and finding their predictions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from depth360.errors import InputError, some
from depth360.experiments.compare.charts import name_in_figure
from depth360.experiments.compare.collect import Result, Row
from depth360.experiments.compare.comparison import Comparison
from depth360.experiments.compare.per_image import scores_by_id
from depth360.figures.grid import Grid, Strip, Window
from depth360.figures.scales import depth_limit


class Shown(NamedTuple):
    """One panorama under one result, as in predictions.npz."""

    rgb: np.ndarray  # H×2H×3 uint8
    truth: np.ndarray  # H×2H metres, 0 where it is missing
    prediction: np.ndarray  # H×2H metres


# Gives a row's first result on panoramas that it did not keep. It needs the model and the dataset.
PredictAgain = Callable[[Row, Sequence[str]], dict[str, Shown]]


@dataclass(frozen=True)
class Details:
    errors: bool = False
    zoom: bool | Sequence[tuple[float, float]] = False  # True to choose; or a longitude and latitude for each panorama
    zoom_size: float = 45  # degrees
    max_depth: float | None = None  # metres at which the colour scale ends
    across: bool = False


def kept_by_all(rows: Sequence[Row]) -> list[str]:
    """The panoramas that every row's first result has in its predictions.npz."""
    first, *others = (list(_kept(row.results[0])) for row in rows)
    return [name for name in first if all(name in one for one in others)]


def spread_out(rows: Sequence[Row], count: int) -> list[str]:
    """Panoramas from all over the split: those that the results kept, if they are enough."""
    ids = kept_by_all(rows)
    if len(ids) < count:
        ids = [name for name, score in _scores(rows[0], "absrel").items() if not math.isnan(score)]
    return list(dict.fromkeys(ids[k * len(ids) // count] for k in range(count)))


def worst(column: Comparison, row: Row, metric: str, count: int) -> list[str]:
    sign = column.info(metric).sign
    return _largest({name: sign * score for name, score in _scores(row, metric).items()}, count)


def most_different(one: Row, other: Row, metric: str, count: int) -> list[str]:
    """Whichever of the two is the better there."""
    theirs = _scores(other, metric)
    return _largest({name: abs(score - theirs[name]) for name, score in _scores(one, metric).items()}, count)


def check_ids(row: Row, ids: Sequence[str]) -> None:
    known = list(_scores(row, "absrel"))
    if unknown := [name for name in ids if name not in known]:
        nearest = some(get_close_matches(unknown[0], known) or known, 3)
        raise InputError(f"No panorama has the id {unknown[0]!r}. Take ids from per_image.csv, such as {nearest}.")


def make_grid(
    column: Comparison, ids: Sequence[str], details: Details, title: str, predict: PredictAgain | None = None
) -> Grid:
    """Colour, truth and each row's first seed."""
    shown = [_find(row, ids, predict) for row in column.rows]
    reach = column.rows[0].results[0].content["protocols"]["standard"]["max_depth"]
    truths = np.stack([one.truth for one in shown[0]])
    truths = np.where((truths > 0) & (truths <= reach), truths, np.nan)
    depths = np.array([[one.prediction for one in row] for row in shown])
    errors = np.abs(depths - truths)
    strips = [Strip("Input", "rgb", [one.rgb for one in shown[0]]), Strip("Truth", "depth", list(truths))]
    for row, depth, error in zip(column.rows, depths, errors, strict=True):
        strips.append(Strip(name_in_figure(column, row), "depth", list(depth)))
        if details.errors:
            scores = _scores(row, "absrel")
            remarks = ["" if math.isnan(scores[name]) else f"{scores[name]:.3f}" for name in ids]
            strips.append(Strip("Error", "error", list(error), remarks))
    windows = _windows(details, np.abs(np.log(depths / truths)))
    return Grid(strips, details.max_depth or depth_limit(truths), title, windows, details.across)


def most_telling(errors: np.ndarray, size: int) -> Window:
    """Where M methods' M×H×2H errors lie furthest apart; for one method, where it errs most. NaN counts for nothing."""
    interest = np.nan_to_num(np.ptp(errors, axis=0) if len(errors) > 1 else errors[0])
    height = len(interest)
    interest *= np.sin(np.pi * (np.arange(height) + 0.5) / height)[:, None]  # a pole's many pixels show little
    sums = uniform_filter(interest, size, mode="wrap", origin=-(size // 2))[: height - size + 1]
    top, left = np.unravel_index(sums.argmax(), sums.shape)
    return Window(int(top), int(left), size)


def _windows(details: Details, log_errors: np.ndarray) -> list[Window]:
    _, count, height, _ = log_errors.shape
    if isinstance(details.zoom, bool):
        size = Window.around(0, 0, details.zoom_size, height).size
        return [most_telling(log_errors[:, k], size) for k in range(count)] if details.zoom else []
    if len(details.zoom) != count:
        raise InputError(f"zoom has {len(details.zoom)} places for {count} panoramas. Give one for each.")
    return [Window.around(*place, details.zoom_size, height) for place in details.zoom]


def _largest(values: dict[str, float], count: int) -> list[str]:
    known = [name for name, value in values.items() if not math.isnan(value)]
    if not known:
        raise InputError("No panorama has a score in that metric. Choose another.")
    return sorted(known, key=lambda name: -values[name])[:count]


def _scores(row: Row, metric: str) -> dict[str, float]:
    return scores_by_id(row.results[0].folder or Path(), metric)


def _find(row: Row, ids: Sequence[str], predict: PredictAgain | None) -> list[Shown]:
    found = _kept(row.results[0])
    if predict and (lacking := [name for name in ids if name not in found]):
        found |= predict(row, lacking)
    return [found[name] for name in ids]


def _kept(result: Result) -> dict[str, Shown]:
    if not result.folder or not (path := result.folder / "predictions.npz").exists():
        return {}
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = zip(file["ids"], file["rgb"], file["truth"], file["prediction"], strict=True)
            return {str(name): Shown(*maps) for name, *maps in arrays}
    except Exception as error:  # the zip and array readers raise many kinds
        raise InputError(f"{path} cannot be read ({error}). Test that checkpoint again, or remove the file.") from error
