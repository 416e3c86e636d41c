"""The weights, input and released files behind the golden depth of other people's networks. See tests/golden/."""

import json
import zlib
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch

from depth360.networks.hohonet.columns import sinusoidal_positions
from depth360.networks.unifuse.cube import face_places

GOLDEN = Path(__file__).parents[1] / "golden"


class Peer:
    """One golden file, by its name in tests/golden/ or its path."""

    def __init__(self, name):
        self.stored = np.load(GOLDEN / f"{name}.npz" if isinstance(name, str) else name)
        self.height = int(self.stored["height"])
        self.seed = int(self.stored["seed"])

    def state_dict(self, hollow=False):
        """The authors' tensors under their keys. ``hollow`` weights are constant, and take no time or space."""
        state = OrderedDict()
        for key, shape, dtype, centre, spread in json.loads(str(self.stored["manifest"])):
            if hollow and spread is not None:
                state[key] = torch.from_numpy(np.array(centre, dtype)).expand(shape)
                continue
            values = self._table(key, tuple(shape)) if spread is None else centre + spread * self._noise(key, shape)
            state[key] = torch.from_numpy(np.array(values, dtype))
        return state

    def entries(self, hollow=False):
        """What the authors' trainer saves: those tensors, then any plain values."""
        return self.state_dict(hollow) | json.loads(str(self.stored["extras"]))

    def write(self, path, legacy=False, prefix=None, hollow=False):
        """Save the released file; see :func:`write_released`."""
        return write_released(path, self.entries(hollow), legacy, prefix)

    def panorama(self):
        """H×2H×3 uint8 RGB: random squares of five sizes, added up."""
        rows, columns = np.ogrid[: self.height, : 2 * self.height]
        image = 128.0
        for side, amplitude in {128: 48, 32: 36, 8: 24, 3: 12, 1: 7}.items():
            squares = self._noise(f"panorama{side}", (self.height // side + 1, 2 * self.height // side + 1, 3))
            image = image + amplitude * squares[rows // side, columns // side]
        return image.astype(np.uint8)

    def rgb(self):
        return torch.from_numpy(self.panorama()).permute(2, 0, 1)[None] / 255

    def gap(self, depth, output="depth"):
        """The absolute differences in metres of an H×2H depth, with any leading axes of length 1, from an output."""
        expected = self.stored[output]
        return np.abs(thinned(np.asarray(depth).squeeze(), expected.shape) - expected)

    def sparse_depth(self):
        """H×2H metres: the golden depth where it is stored, and 0 elsewhere."""
        depth = np.zeros((self.height, 2 * self.height), np.float32)
        depth.flat[thinned(np.arange(depth.size).reshape(depth.shape), self.stored["depth"].shape)] = self.stored[
            "depth"
        ]
        return depth

    def _noise(self, name, shape):
        return 2 * np.random.default_rng([self.seed, zlib.crc32(name.encode())]).random(shape) - 1

    def _table(self, key, shape):
        """A fixed buffer. A large one is stored thinned, so ours stands in for it once they agree there."""
        stored = self.stored[f"fixed/{key}"]
        if stored.shape == shape:
            return stored
        if key.endswith("sample_grid"):
            right, down, face = face_places(shape[2])
            table = np.stack([right, down, face / 2.5 - 1], -1)[None, None]
        else:
            table = sinusoidal_positions(shape[2], shape[1]).T[None]
        np.testing.assert_allclose(thinned(table, stored.shape), stored, atol=1e-4, rtol=0)
        return table


def write_released(path, entries, legacy=False, prefix=None, wrapper=None):
    """Save entries and return the path.

    ``legacy`` is the format before PyTorch 1.6. ``prefix``, such as "module." or "", replaces the authors' own on
    every tensor's key. ``wrapper``, such as "model", nests it all under that key.
    """
    if prefix is not None:
        entries = {prefix + k.removeprefix("module.") if torch.is_tensor(v) else k: v for k, v in entries.items()}
    torch.save({wrapper: entries, "epoch": 60} if wrapper else entries, path, _use_new_zipfile_serialization=not legacy)
    return Path(path)


def thinned(array, shape):
    """Evenly spaced values along each axis, both ends included."""
    for axis, count in enumerate(shape):
        array = array.take(np.arange(count) * (array.shape[axis] - 1) // max(count - 1, 1), axis)
    return array
