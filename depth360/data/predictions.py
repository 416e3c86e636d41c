"""Finding and reading the depth maps that another model saved."""

import hashlib
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from depth360.data import files
from depth360.data.depth_files import DEPTH_SUFFIXES, DepthEncoding, decode_depth, holds_integers
from depth360.data.layouts.walk import preferred, walk
from depth360.errors import InputError
from depth360.geometry.resize import resize_panorama


class SavedPredictions:
    """One file for each panorama of a split.

    A file belongs to a panorama if its path, without the suffix, ends in the panorama's id (whose slashes may be
    underscores) or in the stem of its colour file, with as many of that file's folders as tell it from others.

    Args:
        folder: Searched with its subfolders. Files that belong to no panorama are ignored.
        samples: Each panorama's id, in dataset order, with its colour file's path without the suffix.
        height: The height to which every prediction is resized, as it is stored: disparity as disparity.
        scale: Metres per unit. Where integer and float files are mixed, it is that of the integers alone.
        suffix: Consider only files of this type.
        channel: The channel or array that holds depth. By default it is found by name.
        inspect: Is given the index and the H×2H values of each sound prediction, unless any is missing.

    Attributes:
        resized: The number of files of each other size, such as ``{"518×1036": 40}``.

    Raises:
        InputError: Listing every prediction that is missing, ambiguous, unreadable, wrongly shaped or not finite.
    """

    def __init__(
        self,
        folder: Path,
        samples: Mapping[str, str],
        height: int,
        scale: float | None = None,
        suffix: str | None = None,
        channel: str | None = None,
        inspect: Callable[[int, Tensor], None] | None = None,
    ) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}. Give --pred the folder of saved predictions.")
        self.height = height
        suffixes = tuple(one for one in DEPTH_SUFFIXES if one.startswith(f".{suffix or ''}"))
        self.paths, faults = _match(folder, samples, suffixes)
        float_scale = scale if scale and not any(holds_integers(path, channel) for path in self.paths) else 1.0
        self.encoding = DepthEncoding(scale, float_scale, channel, predicted=True)
        digest = hashlib.sha256(repr(scale).encode())
        medians = []
        sizes: Counter[tuple[int, ...]] = Counter()
        for index in tqdm(range(len(self.paths)), "Checking predictions", unit="file", delay=0.5):
            try:
                stored = self._stored(index)
            except InputError as error:
                faults.append(str(error))
                continue
            digest.update(stored.data)
            medians.append(np.median(np.abs(stored[::4, ::4])))
            sizes[stored.shape] += 1
            if inspect and not faults:
                inspect(index, self._at_height(stored))
        if faults:
            raise InputError("\n".join([f"Predictions that cannot be scored ({len(faults)}):", *faults]))
        self.digest = digest.hexdigest()
        self.typical_depth = float(np.median(medians))
        del sizes[height, 2 * height]
        self.resized = {f"{rows}×{columns}": count for (rows, columns), count in sizes.most_common()}

    def __getitem__(self, index: int) -> Tensor:
        """H×2H float32 values: metres, unless they are relative."""
        return self._at_height(self._stored(index))

    def _at_height(self, stored: np.ndarray) -> Tensor:
        return resize_panorama(torch.tensor(stored)[None, None], self.height)[0, 0]

    def _stored(self, index: int) -> np.ndarray:
        path = self.paths[index]
        values = decode_depth(files.read_bytes(path), path, self.encoding).metres
        if not np.isfinite(values).all():
            raise InputError(f"{path}: holds NaN or infinite values. Save a depth for every pixel.")
        return np.ascontiguousarray(values)


def _tails(path: str) -> list[str]:
    """``a/b/c``, ``b/c`` and ``c``."""
    parts = unicodedata.normalize("NFC", path).split("/")
    return ["/".join(parts[k:]) for k in range(len(parts))]


def _match(folder: Path, samples: Mapping[str, str], suffixes: tuple[str, ...]) -> tuple[list[Path], list[str]]:
    owners = defaultdict(set)
    for name, color in samples.items():
        for key in (name, name.replace("/", "_"), *_tails(color)):
            owners[key].add(name)
    owners.update({name: {name} for name in samples})

    found: dict[str, list[Path]] = defaultdict(list)
    other_type: dict[str, Path] = {}
    faults = []
    for path in sorted(walk(folder)):
        names = next((sorted(owners[key]) for key in _tails(path.rpartition(".")[0]) if key in owners), [])
        if not path.lower().endswith(suffixes):
            other_type |= dict.fromkeys(names, folder / path)
        elif len(names) == 1:
            if ".npy" in suffixes and path.endswith(".png") and files.predicted_from(folder / path):
                continue  # predict's rounded copy of an NPY
            found[names[0]] = preferred([*found[names[0]], folder / path])
        elif names:
            faults.append((names, f"{folder / path}: could belong to {names[0]} or {names[1]}. Name it by its id."))
    # A file that fits several panoramas matters only if one of them has no file of its own.
    messages = [message for names, message in faults if not found.keys() >= set(names)]
    for name, color in samples.items():
        if name not in found:
            stems = " or ".join(dict.fromkeys([_tails(color)[-1], name]))
            messages.append(
                f"{name}: has no prediction. Save it in {folder} as {stems}, with a suffix {', '.join(suffixes)}."
                + (f" {other_type[name]} is of another type." if name in other_type else "")
            )
        elif len(found[name]) > 1:
            rivals = " and ".join(map(str, found[name]))
            messages.append(f"{rivals}: both predict {name}. Remove one, or choose a type with --pred_format.")
    return [found[name][0] for name in samples if name in found], messages
