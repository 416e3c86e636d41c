"""Repeating a test or a scoring on a few panoramas, for a figure. A result keeps the predictions of only a few."""

import json
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import torch

from depth360.commands.score import Score
from depth360.commands.test import Test
from depth360.commands.validate import Validate
from depth360.data.dataset import Panoramas
from depth360.datamodules import PanoramaDataModule
from depth360.engine.scoring import Scoring
from depth360.errors import InputError
from depth360.experiments.compare.collect import Row
from depth360.experiments.compare.panoramas import Shown
from depth360.metrics.protocol import FLOOR
from depth360.runs.basis import Basis
from depth360.runs.checkpoint import KEY, trusted_sections
from depth360.runs.config import Config, flatten
from depth360.storage import write_yaml


def predict_again(row: Row, ids: Sequence[str], trust: Collection[str]) -> dict[str, Shown]:
    """What the row's first result predicted for these panoramas, on the CPU. Nothing is written.

    Raises:
        InputError: If the weights, the saved predictions, the user's code or the data are no longer those it scored.
    """
    result = row.results[0]
    content = result.content
    file = Path(result.folder or "", "metrics.json")
    remedy = f"Test or score it again with --out {file.parent}, or show only panoramas that it has kept."
    if not content["inputs"]:
        raise InputError(f"{file} is too old to tell where its data lies. {remedy}")
    inputs = dict(content["inputs"])
    stored = {"data": inputs.pop("data")} | ({"model": content["model"]} if "model" in content else {})
    trusted_sections({KEY: {"config": stored}}, list(stored), file, trust)
    if result.seed is not None:  # the run may have moved since
        inputs["ckpt_path"] = str(row.runs[result.seed].best.with_name(content["checkpoint"]["file"]))
    found: dict[str, Shown] = {}

    def predict(command: Scoring, data: PanoramaDataModule, subject: Config, *_: Any) -> None:
        """Takes the place of the command's pass over the whole split."""
        if data.name == content["dataset"]["name"]:
            _check_unchanged(content, subject | {"dataset": data.describe(command.split)})
            command.model.follow_range(data.max_depth)
            panoramas = Panoramas(data.splits[command.split])
            found.update({name: _shown(command, panoramas[panoramas.ids.index(name)]) for name in ids})

    split = content["dataset"]["split"]
    usual = Score if "predictions" in content else Test if split == "test" else Validate
    command = type(usual.__name__, (usual,), {"score": predict})  # it loads and checks everything as it did then
    flags = [f"--{key}={value}" for key, value in inputs.items() if value is not None]
    flags += [f"--split={split}"] if usual is Score else [*_overrides(content), *(f"--trust={one}" for one in trust)]
    with tempfile.TemporaryDirectory() as scratch:
        write_yaml(config := Path(scratch, "data.yaml"), {"data": stored["data"], "evaluation": {"protocols": []}})
        try:
            command([f"--config={config}", *flags]).run()
        except InputError as error:
            raise InputError(f"The result in {file.parent} cannot be predicted again. {error}\n{remedy}") from None
    return found


def _overrides(content: Config) -> list[str]:
    """The flags for what the test changed since training."""
    model = flatten({"model": content["model"]})
    changed = {key: model[key] for key in content["overrides"] if key in model}
    changed |= {f"evaluation.{key}": content["averaging"][key] for key in ("flip", "yaws")}
    return [f"--{key}={json.dumps(value)}" for key, value in changed.items()]


def _check_unchanged(then: Config, now: Config) -> None:
    facts: Config = {key: now[key] for key in ("checkpoint", "predictions", "dataset", "code") if key in now}
    if changes := Basis.of_result(then).changes(Basis.of_result(facts)):
        raise InputError(f"These have changed since: {', '.join(changes)}.")


@torch.no_grad()
def _shown(command: Scoring, item: dict[str, Any]) -> Shown:
    batch: Any = {key: item[key][None] for key in ("rgb", "depth", "mask", "index")}
    depth = command.model.eval().infer(batch).depth.float().clamp(min=FLOOR)
    rgb = (255 * item["rgb"]).round().byte().permute(1, 2, 0)
    return Shown(rgb.numpy(), item["depth"][0].numpy(), depth[0, 0].numpy())
