"""A user's own pairs: ``root/{train,val,test}/{rgb,depth}/``, matched by stem."""

from collections.abc import Iterator
from pathlib import Path

from depth360.data.files import COLOR_SUFFIXES, DEPTH_SUFFIXES
from depth360.data.layouts.walk import match_by_id, walk
from depth360.data.pairs import FilePairs
from depth360.data.source import Split
from depth360.errors import InputError


def folder_pairs(root: Path, split: Split, depth_scale: float | None) -> FilePairs:
    def stems(below: str, suffixes: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        for path in walk(root, below):
            if path.lower().endswith(suffixes):
                yield path[len(below) + 1 :].rpartition(".")[0], path

    pairs, unpaired = match_by_id(root, stems(f"{split}/rgb", COLOR_SUFFIXES), stems(f"{split}/depth", DEPTH_SUFFIXES))
    if not pairs and not unpaired:
        raise InputError(
            f"The {split} split is empty. Put PNG or JPEG panoramas in {root / split / 'rgb'}, and PNG, EXR or NPY "
            f"depth files with the same stems in {root / split / 'depth'}."
        )
    return FilePairs(root, pairs, unpaired, depth_scale)
