"""The score command."""

from pathlib import Path
from typing import Literal

from lightning.pytorch.cli import LightningArgumentParser

from depth360.data.check import LEAST_TYPICAL_DEPTH
from depth360.data.depth_files import DEPTH_FORMATS
from depth360.data.predictions import SavedPredictions
from depth360.engine.arguments import Arguments, as_options
from depth360.engine.checks import TRAINING_ONLY
from depth360.engine.scoring import Scoring
from depth360.errors import InputError
from depth360.lightning_modules.saved import SavedPredictionsModule
from depth360.runs.basis import code_of
from depth360.runs.folder import runs_folder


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
        formats = Literal["npy", "npz", "exr", "png", "tif", "pfm"]
        add("--pred_format", type=formats | None, help="Read only files of this type.")
        add("--pred_channel", type=str | None, help="The channel or array that holds depth, if its name does not tell.")
        add("--split", type=Literal["val", "test"], default="test", help="The split that they predict.")

    def run(self) -> None:
        config = self.config
        self.split = config["split"]
        folder = config["pred"].expanduser()
        scale = config["pred_scale"]
        if scale is not None and not scale > 0:
            raise InputError(f"--pred_scale is {scale}; give metres per unit, such as 0.001 for millimetres.")
        if self.evaluation.averaging().views > 1:
            raise InputError("Saved predictions cannot be averaged. Leave evaluation.flip and evaluation.yaws unset.")
        data, *others = self.datasets()
        if others:
            raise InputError("Predictions are scored on one dataset of a mixture at a time. Give --data.only NAME.")
        source = data.source(self.split)
        names = {name: source.color_name(index) for index, name in enumerate(source.ids)}
        samples = {name: names[name] for name in data.splits[self.split].ids}
        predictions = SavedPredictions(
            folder, samples, data.height, scale, config["pred_format"], config["pred_channel"]
        )
        notes = []
        if not LEAST_TYPICAL_DEPTH <= predictions.typical_depth <= 3 * data.max_depth:
            notes.append(f"The typical prediction is {predictions.typical_depth:.3g} m. Is --pred_scale right?")
        self.model.predictions = predictions
        label = folder.resolve().name
        subject = {
            "predictions": {"name": label, "sha256": predictions.digest, "scale": scale},
            "code": code_of(self.resolved_config() | {"trainer": {}}),
            "edited": [],
            "overlap": None,
            "notes": notes,
        }
        self.score(data, subject, runs_folder() / label / "eval")
