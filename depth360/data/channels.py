"""Finding the depth among a file's channels: by its name or the user's choice, and never in a colour."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from depth360.errors import InputError

# Blender's ViewLayer.Depth, Unreal's WorldDepth and SceneDepth, Habitat's depth_sensor, and their like.
_DEPTH_NAME = re.compile(r"(?<!denoising )(depth|distance)([ _-]?(map|sensor|main|pass|image|m|mm))?$", re.IGNORECASE)
_GREY_TOLERANCE = 0.01  # lossy compression leaves equal channels this far apart


def depth_channel(channels: Mapping[str, np.ndarray], chosen: str | None, option: str) -> str:
    """The name of the channel that holds depth.

    Args:
        channels: h×w arrays under names like ``Z`` or ``ViewLayer.Depth.Z``.
        chosen: The user's choice: a channel, a layer, or the end of either's name.
        option: The setting by which the user chooses, for messages.
    """
    layers: dict[str, list[str]] = defaultdict(list)
    for name in channels:
        layers[name.rpartition(".")[0]].append(name)
    sole = {layer: one for layer, names in layers.items() if (one := _sole_value(channels, names))}
    if chosen:
        named = [name for name in channels if f".{name}".endswith(f".{chosen}")]
        named = named or [name for layer, name in sole.items() if f".{layer}".endswith(f".{chosen}")]
        return _one([chosen] if chosen in channels else named, channels, chosen, option)
    # A Z beside an X belongs to a normal or a position.
    named = ["Z"] if "Z" in channels and "X" not in channels else []
    named = named or [name for layer, name in sole.items() if _DEPTH_NAME.search(layer) or _DEPTH_NAME.search(name)]
    named = named or [name for name in channels if _DEPTH_NAME.search(name)]
    if not named and len(layers) == 1:
        named = list(sole.values())
    return _one(named, channels, None, option)


def depth_array(names: Collection[str], chosen: str | None, option: str) -> str:
    """The same among the arrays of an archive."""
    if chosen:
        return _one([name for name in names if name == chosen], names, chosen, option)
    return _one([name for name in names if len(names) == 1 or _DEPTH_NAME.search(name)], names, None, option)


def _sole_value(channels: Mapping[str, np.ndarray], layer: list[str]) -> str | None:
    """The channel of a layer that holds one value per pixel: alone, as a grey, or in red with the others zero."""
    names = {letter: name for name in layer if (letter := name.rpartition(".")[2]) != "A"}
    if len(names) == 1:
        return next(iter(names.values()))
    for letters in ("RGB", "XYZ"):
        if names.keys() == set(letters):
            first, *others = (channels[names[letter]] for letter in letters)
            if all(_are_equal(first, other) for other in others) or not any(other.any() for other in others):
                return names[letters[0]]
    return None


def _are_equal(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and (np.array_equal(a, b) or np.allclose(a, b, _GREY_TOLERANCE, 0, equal_nan=True))


def _one(found: list[str], names: Collection[str], chosen: str | None, option: str) -> str:
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"could hold depth in any of {', '.join(found)}. Choose one with {option}.")
    if chosen:
        raise InputError(f"has no channel {chosen}, only {', '.join(names)}. Correct {option}, or leave it unset.")
    raise InputError(
        f"has the channels {', '.join(names)}, none of which is named as depth, and a colour is no depth. Save depth "
        f"as one channel, or choose its channel with {option}."
    )
