"""The score command."""

from pathlib import Path
from typing import Any, Literal

from lightning.pytorch.cli import LightningArgumentParser

from depth360.data.check import LEAST_TYPICAL_DEPTH
from depth360.data.depth_files import DEPTH_FORMATS
from depth360.data.direction import DirectionCheck
from depth360.data.predictions import SavedPredictions
from depth360.datamodules import PanoramaDataModule
from depth360.engine.arguments import Arguments, as_options
from depth360.engine.checks import TRAINING_ONLY
from depth360.engine.scoring import Scoring
from depth360.errors import InputError
from depth360.lightning_modules.saved import SavedPredictionsModule
from depth360.metrics.protocol import with_standard
from depth360.metrics.relative import Kind, Relative
from depth360.runs.basis import code_of
from depth360.runs.folder import runs_folder

_READING = ("pred_scale", "pred_kind", "pred_align", "pred_format", "pred_channel")


class Score(Scoring):
    """Score any other model's saved predictions exactly as test scores a checkpoint."""

    name = "score"
    model: SavedPredictionsModule

    def __init__(self, arguments: list[str]) -> None:
        model = f"--model={SavedPredictionsModule.__module__}.{SavedPredictionsModule.__name__}"
        layers = Arguments(arguments)
        layers.refuse_flags(TRAINING_ONLY, self.name)
        super().__init__([model, *as_options(layers.metrics()), *layers.only("data", "evaluation")])

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        add = parser.add_argument
        add("--pred", type=Path, required=True, help=f"The folder of depth maps: {DEPTH_FORMATS}.")
        add("--pred_scale", type=float | None, help="Metres per unit in the files: 0.001 for millimetres.")
        add("--pred_kind", type=Kind, default="depth", help="disparity is inverse depth up to a scale and a shift.")
        fits = Literal["median", "scale_shift", "disparity"]
        add("--pred_align", type=fits | None, help="For relative depth: how each map is fitted to its truth.")
        formats = Literal["npy", "npz", "exr", "png", "tif", "pfm"]
        add("--pred_format", type=formats | None, help="Read only files of this type.")
        add("--pred_channel", type=str | None, help="The channel or array that holds depth, if its name does not tell.")
        add("--split", type=Literal["val", "test"], default="test", help="The split that they predict.")

    def run(self) -> None:
        self.split = self.config["split"]
        relative = self._relative()
        if self.evaluation.averaging().views > 1:
            raise InputError("Saved predictions cannot be averaged. Leave evaluation.flip and evaluation.yaws unset.")
        data, *others = self.datasets()
        if others:
            raise InputError("Predictions are scored on one dataset of a mixture at a time. Give --data.only NAME.")
        protocols = with_standard(self.evaluation.protocols, data.max_depth)
        direction = DirectionCheck(data.splits[self.split], relative, protocols)
        predictions = self._read(data, relative, direction)
        direction.refuse_reversed()
        self.model.predictions = predictions
        self.model.relative = relative
        label = self.config["pred"].expanduser().resolve().name
        described = {"name": label, "sha256": predictions.digest, "scale": self.config["pred_scale"]}
        subject = {
            "predictions": described | {"resized": predictions.resized},
            "kind": relative.kind,
            "alignment": {protocol.name: relative.applied(protocol).align for protocol in protocols},
            "code": code_of(self.resolved_config() | {"trainer": {}}),
            "edited": [],
            "overlap": None,
            "notes": [*self._doubts_about_unit(data), *direction.notes()],
        }
        self.score(data, subject, runs_folder() / label / "eval")

    def inputs(self) -> dict[str, Any]:
        return {"pred": str(self.config["pred"].expanduser().absolute())} | {key: self.config[key] for key in _READING}

    def _relative(self) -> Relative:
        kind = self.config["pred_kind"]
        align = self.config["pred_align"]
        scale = self.config["pred_scale"]
        if kind == "disparity" and align not in (None, "disparity"):
            raise InputError("Disparity is always fitted by scale and shift in inverse depth. Leave out --pred_align.")
        if kind == "disparity" and scale is not None:
            raise InputError("Disparity has no unit, since its scale is fitted. Leave out --pred_scale.")
        if scale is not None and not scale > 0:
            raise InputError(f"--pred_scale is {scale}; give metres per unit, such as 0.001 for millimetres.")
        return Relative(kind, "disparity" if kind == "disparity" else align or "none")

    def _read(self, data: PanoramaDataModule, relative: Relative, direction: DirectionCheck) -> SavedPredictions:
        config = self.config
        source = data.source(self.split)
        names = {name: source.color_name(index) for index, name in enumerate(source.ids)}
        return SavedPredictions(
            config["pred"].expanduser(),
            {name: names[name] for name in data.splits[self.split].ids},
            data.height,
            config["pred_scale"] or (1.0 if relative.is_fitted else None),
            config["pred_format"],
            config["pred_channel"],
            direction.inspect,
        )

    def _doubts_about_unit(self, data: PanoramaDataModule) -> list[str]:
        typical = self.model.predictions.typical_depth
        if self.model.relative.is_fitted or LEAST_TYPICAL_DEPTH <= typical <= 3 * data.max_depth:
            return []
        return [f"The typical prediction is {typical:.3g} m. Is --pred_scale right?"]
