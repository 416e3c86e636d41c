"""The columns of settings in which rows differ."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from depth360.experiments.compare.cells import BLANK, TICK, Cell
from depth360.experiments.compare.collect import Row


def differing_settings(rows: Sequence[Row]) -> dict[str, str]:
    """The settings that differ among the rows that have them, each under a short heading."""
    values = defaultdict(set)
    for row in rows:
        for key, value in row.settings.items():
            values[key].add(repr(value))
    keys = [key for key, seen in values.items() if len(seen) > 1]
    if (network := "model.network.class_path") in keys:  # the module and the loss go with the network
        keys = [key for key in keys if key == network or not key.endswith("class_path")]
    short = [key.removesuffix(".class_path").rpartition(".")[2] for key in keys]
    return {name if short.count(name) == 1 else key: key for key, name in zip(keys, short, strict=True)}


def switch_cell(row: Row, setting: str) -> Cell:
    """A tick or a dash for a switch, the value of any other setting, and nothing for a row that lacks it."""
    return Cell(setting_text(row.settings[setting]) if setting in row.settings else "")


def setting_text(value: Any) -> str:
    if isinstance(value, bool) or value in (None, "none"):
        return TICK if value is True else BLANK
    if isinstance(value, float):
        return f"{value:.3g}"
    module, _, name = str(value).rpartition(".")
    return name.removesuffix("Module") if module and name[:1].isupper() else str(value)
