"""How datasets and shares are written in tables and figures."""

from typing import Any

from depth360.errors import some


def dataset_label(data: dict[str, Any]) -> str:
    """One line for a dataset as results describe it."""
    remarks = [remark for remark in (data.get("variant"), data["generated"] and "generated") if remark]
    name = data["name"] + f" ({', '.join(remarks)})" * bool(remarks)
    count = f"{data['panoramas']} panoramas" + (" (PARTIAL)" if data["partial"] else "")
    return f"{name}, {data['split']} split: {count} at {data['height']}×{2 * data['height']}"


def dataset_heading(name: str, data: dict[str, Any]) -> str:
    """The user's name for a dataset, with what no name may hide."""
    facts = {"generated": data["generated"], "PARTIAL": data["partial"], "validation": data["split"] == "val"}
    remarks = [remark for remark, holds in facts.items() if holds and remark.lower() not in name.lower()]
    return name + f" ({', '.join(remarks)})" * bool(remarks)


def dataset_lines(data: dict[str, Any]) -> list[str]:
    """The same, followed by a line for each dataset of a mixture."""
    lines = [dataset_label(data)]
    for name, part in data.get("datasets", {}).items():
        share = f", {part['share']:.0%} of the draws" if "share" in part else ""
        label = dataset_label(part | {"name": name})
        lines.append(f"  {label}, up to {part['max_depth']:g} m{share}")
    return lines


def describe_resizing(result: dict[str, Any]) -> str:
    """What was done to saved predictions of another size; empty if there were none."""
    if not (sizes := result.get("predictions", {}).get("resized")):
        return ""
    height = result["dataset"]["height"]
    count = f"{sum(sizes.values())} of {result['dataset']['panoramas']} predictions"
    return f"Resized {count}, as {result['kind']}, from {some(list(sizes), 3)} to {height}×{2 * height}."


def describe_share(share: float) -> str:
    """A percentage that never rounds a small share to nothing."""
    return "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
