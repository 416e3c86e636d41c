"""The record of how a house was stitched, which lies beside its panoramas."""

from pathlib import Path

from depth360.data.layouts.matterport3d import RECORD, Mode, recorded_mode
from depth360.errors import InputError
from depth360.storage import write_json

COLOR_FOLDER = "pano_skybox_color"
DEPTH_FOLDER = "pano_depth"
_PANORAMAS = (f"{COLOR_FOLDER}/[!.]*.*g", f"{DEPTH_FOLDER}/[!.]*.png", "*/depth.npy")  # the last is BiFuse's layout


def record_mode(house: Path, mode: Mode) -> None:
    if recorded_mode(house) is None:
        write_json(house / RECORD, {"mode": mode})


def refuse_other_stitching(out: Path, mode: Mode) -> None:
    """Keep one kind of panorama in ``out``, since a score on a mixture compares with nothing."""
    for house in sorted(out.glob("[!.]*/")):
        recorded = recorded_mode(house)
        if recorded not in (None, mode):
            raise InputError(
                f"{house / RECORD} records the mode {recorded}, and {mode} gives other depths. "
                f"Continue with --mode {recorded}, or choose another --out."
            )
        if recorded is None and any(any(house.glob(pattern, case_sensitive=False)) for pattern in _PANORAMAS):
            raise InputError(
                f"{house} holds panoramas but no {RECORD}, so their stitching is unknown. Choose another --out."
            )
