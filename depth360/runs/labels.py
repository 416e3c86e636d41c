"""How datasets and shares are written in tables and figures."""

from typing import Any


def dataset_label(data: dict[str, Any]) -> str:
    """One line for a dataset as results describe it."""
    name = f"{data['name']} (generated)" if data["generated"] else data["name"]
    count = f"{data['panoramas']} panoramas" + (" (PARTIAL)" if data["partial"] else "")
    return f"{name}, {data['split']} split: {count} at {data['height']}×{2 * data['height']}"


def describe_share(share: float) -> str:
    """A percentage that never rounds a small share to nothing."""
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
