"""What each row's network costs to run."""

from collections.abc import Sequence
from statistics import median
from typing import Any

from depth360.experiments.compare.cells import BLANK, Cell, Note
from depth360.experiments.compare.collect import Row

COSTS = {"parameters": ("Params (M)", 1e6), "gflop": ("GFLOP", 1), "latency_ms": ("Latency (ms)", 1)}


def cost_of(row: Row) -> dict[str, Any]:
    """The first seed's, with the median latency of the seeds that were timed on its device. Empty if it is unknown."""
    if not (costs := [result.content["cost"] for result in row.results if "cost" in result.content]):
        return {}
    return costs[0] | {"latency_ms": median(c["latency_ms"] for c in costs if c["device"] == costs[0]["device"])}


def devices_of(costs: Sequence[dict[str, Any]]) -> list[str]:
    return sorted({cost["device"] for cost in costs if cost})


def cost_cell(cost: dict[str, Any], key: str, devices: Sequence[str]) -> Cell:
    """Latency names its device by number where the table has several."""
    if not cost:
        return Cell(BLANK)
    number = f" ({devices.index(cost['device']) + 1})" * (key == "latency_ms" and len(devices) > 1)
    value = cost[key] / COSTS[key][1]
    return Cell(("<0.1" if 0 < value < 0.05 else f"{value:.1f}") + number)


def device_note(devices: Sequence[str], height: int) -> Note:
    named = devices if len(devices) == 1 else [f"({k}) {device}" for k, device in enumerate(devices, 1)]
    return Note(f"Latency per panorama of {height}×{2 * height} on {'; '.join(named)}.")
