"""Writing an author's released weights as a checkpoint."""

from dataclasses import asdict
from pathlib import Path

import torch

from depth360.engine.validation import validate
from depth360.networks.released import Released
from depth360.runs.checkpoint import KEY
from depth360.runs.config import shipped_config
from depth360.storage import FORMAT_VERSION, file_sha256, replacing


def write_imported(released: Released, source: Path, out: Path) -> str:
    """Write a checkpoint that every command takes as it takes one of fit's, and return the SHA-256 of ``source``.

    Its model is the network's shipped config with the arguments that these weights need. It names no dataset to read.
    """
    recipe = [f"--config={shipped_config(f'configs/{name}.yaml')}" for name in (f"model/{released.name}", "data/rooms")]
    settings = {"model.network": released.arguments, "data.height": released.height}
    model = validate([recipe, settings], "names").config["model"]
    sha256 = file_sha256(source)
    trained_on = {"name": released.dataset or "unnamed data", "height": released.height}
    record = {
        "format_version": FORMAT_VERSION,
        "config": {"model": model, "data": {"init_args": {"height": released.height}}},
        "datasets": {"train": trained_on | {"generated": False, "partial": False, "fingerprint": ""}},
        "pictures": None,
        "code": {},
        "init_from": None,
        "source": {
            "file": source.name,
            "sha256": sha256,
            "variant": released.variant,
            "dataset": released.dataset,
            "unused": released.unused,
        },
        "authors": {dataset: asdict(evaluation) for dataset, evaluation in released.evaluations.items()},
    }
    weights = {f"network.{key}": value for key, value in released.state_dict.items()}
    with replacing(out) as file:
        torch.save({"state_dict": weights, "epoch": 0, "global_step": 0, KEY: record}, file)
    return sha256
