"""Classes and modules that had other names up to 0.2.0."""

import re
from typing import Any

_DATA = ("Rooms", "Folder", "File", "Panorama", "Matterport3D", "Pano3D", "Stanford2D3D", "Structured3D", "ThreeD60")
_NETWORKS = {"contourlet": "Contourlet", "contextfusion": "ContextFusion", "panodpt": "PanoDPT"}
_MODULE = "depth360.lightning_modules.DepthModule"

RENAMED = {
    "lightning_modules.DepthModule": _MODULE,
    "lightning_modules.RowPriorModule": "depth360.lightning_modules.RowPriorModule",
    "depth360.networks.row_prior.RowPrior": "depth360.RowPrior",
    **{f"lightning_modules.{name}Module": _MODULE for name in _NETWORKS.values()},
    **{f"datamodules.{name}DataModule": f"depth360.datamodules.{name}DataModule" for name in _DATA},
    **{
        f"depth360.losses.{folder}.{name}Loss": f"depth360.networks.{folder}.{name}Loss"
        for folder, name in _NETWORKS.items()
    },
}
# What a user's files and messages about them may hold besides: names without their module, and imports.
_MENTIONS = {old: new for old, new in RENAMED.items() if not old.endswith(".RowPrior")}
_MENTIONS |= {f"{name}Module": _MODULE for name in _NETWORKS.values()}
_MENTIONS |= {f"'{name}'": f"'depth360.{name}'" for name in ("lightning_modules", "datamodules")}
_MENTIONS |= {f"'depth360.losses.{folder}'": f"'depth360.networks.{folder}'" for folder in _NETWORKS}


def with_new_names(config: Any) -> Any:
    """A config that an earlier release stored, with today's class paths."""
    if isinstance(config, list):
        return list(map(with_new_names, config))
    if not isinstance(config, dict):
        return config
    # Only today's datasets have this setting, so a class that has it and an old name is the user's own.
    if "allow_overlap" in (config.get("init_args") or ()):
        return config
    renamed = {key: with_new_names(value) for key, value in config.items()}
    if isinstance(name := config.get("class_path"), str):
        renamed["class_path"] = RENAMED.get(name, name)
    return renamed


def advice_on_old_names(text: str) -> str:
    """A sentence for each old name in ``text`` that gives the new one."""
    found = [old for old in _MENTIONS if re.search(rf"(?<![\w.]){re.escape(old)}(?!\w)", text)]
    return " ".join(f"{old} is now {_MENTIONS[old]}." for old in found)
