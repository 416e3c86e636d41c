"""The ways in which generated rooms can be made more like real ones."""

from collections.abc import Collection
from typing import Literal, get_args

Feature = Literal["architecture", "furniture", "textures", "light", "tripod"]
Realism = Collection[Feature]
FEATURES: tuple[Feature, ...] = get_args(Feature)
