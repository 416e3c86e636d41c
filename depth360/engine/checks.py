"""Refusing the options that Lightning would ignore, override, or fail on only once training has begun."""

import math
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import (
    BatchSizeFinder,
    EarlyStopping,
    LearningRateFinder,
    ModelCheckpoint,
    StochasticWeightAveraging,
)

from depth360.data.source import Split
from depth360.datamodules import PanoramaDataModule
from depth360.engine.hardware import on_cuda
from depth360.errors import InputError, check_choice
from depth360.lightning_modules.base import DepthModule
from depth360.metrics.protocol import INDOOR_RANGE
from depth360.runs.config import Config
from depth360.runs.user_code import is_users

# They do nothing in validate, test and score.
TRAINING_ONLY = (
    *("max_epochs", "min_epochs", "max_steps", "min_steps", "max_time", "limit_train_batches", "val_check_interval"),
    *("check_val_every_n_epoch", "accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm"),
)
_POSITIVE = ("accumulate_grad_batches", "check_val_every_n_epoch", "log_every_n_steps")
_NOT_ZERO = ("max_epochs", "max_steps", "limit_train_batches", "val_check_interval")
# For each option that is never used: the values that mean it was not given, and what to do instead.
_UNUSED: dict[str, tuple[tuple[Any, ...], str]] = {
    "default_root_dir": ((None,), "Give --run_dir to fit, or --out to the other commands."),
    "limit_predict_batches": ((None,), "Give predict the photos that you want."),
    "model_registry": ((None,), "Checkpoints stay in the run folder."),
    "use_distributed_sampler": ((True,), "The data is always shared out among the processes."),
    "overfit_batches": ((0,), "Train on a small dataset, with --data.allow_overlap true if its splits are the same."),
}
_UNSUPPORTED_CALLBACKS = {
    StochasticWeightAveraging: "Its average is never validated. Use WeightAveraging or EMAWeightAveraging.",
    LearningRateFinder: "Use `depth360 sweep` on model.lr.",
    BatchSizeFinder: "Set data.batch_size.",
}


def check_seed(seed: Any) -> None:
    if seed is not True and not (type(seed) is int and 0 <= seed < 2**32):
        raise InputError(f"seed_everything is {seed}; give a whole number from 0 to {2**32 - 1}.")


def check_any_trainer(settings: Config) -> None:
    """Check the trainer section of any command."""
    for name, (unset, remedy) in _UNUSED.items():
        if settings[name] not in unset:
            raise InputError(f"trainer.{name} is not supported. Leave it unset. {remedy}")
    precision = str(settings["precision"])
    if precision in ("bf16-true", "16-true") or precision.startswith("transformer-engine"):
        raise InputError(
            f"trainer.precision {precision} would round depth to centimetres. Use bf16-mixed, which does not."
        )
    if precision in ("16", "16-mixed") and not on_cuda(settings["accelerator"]):
        raise InputError(f"trainer.precision {precision} needs a GPU. On a CPU, use bf16-mixed.")


def check_training_settings(settings: Config) -> None:
    """Check the trainer section of fit, as far as that needs neither data nor a machine."""
    for name in (*_POSITIVE, *_NOT_ZERO):
        if type(value := settings[name]) in (int, float) and (value == 0 or (value < 0 and name in _POSITIVE)):
            raise InputError(f"trainer.{name} is {value}; give a value above 0, or leave it unset.")
    if (settings["gradient_clip_val"] or 0) < 0:
        raise InputError(f"trainer.gradient_clip_val is {settings['gradient_clip_val']}; give a value above 0.")
    if settings["gradient_clip_algorithm"] and not settings["gradient_clip_val"]:
        raise InputError("trainer.gradient_clip_algorithm does nothing alone. Give trainer.gradient_clip_val too.")
    for unit in ("epochs", "steps"):
        if 0 < (settings[f"max_{unit}"] or 0) < (settings[f"min_{unit}"] or 0):
            raise InputError(f"trainer.min_{unit} is above trainer.max_{unit}. Change one of them.")
    if settings["enable_checkpointing"] is False:
        raise InputError("fit always keeps best.ckpt and last.ckpt. Leave trainer.enable_checkpointing unset.")


def check_training(trainer: Any, model: DepthModule, data: PanoramaDataModule, config: Config) -> None:
    """Check a Trainer against the model and the loaded data."""
    _check_range(model, data)
    per_epoch = limited_batches(trainer, data, "train")
    if "val" in data.splits and trainer.limit_val_batches:
        limited_batches(trainer, data, "val")
        _check_parts(trainer, model, data)
        interval = config["trainer"]["val_check_interval"]
        if isinstance(interval, int | float) and interval > per_epoch and trainer.check_val_every_n_epoch:
            raise InputError(
                f"trainer.val_check_interval is {interval}, but an epoch has {per_epoch} batches. Lower it, or count "
                "across epochs with --trainer.check_val_every_n_epoch null."
            )
    endless = trainer.max_epochs == -1 or (trainer.max_epochs is None and config["trainer"]["max_time"])
    if model.optimization.schedule == "cosine" and endless and trainer.max_steps < 0:
        raise InputError("The cosine schedule needs an end. Set trainer.max_epochs or trainer.max_steps.")
    if config["trainer"]["deterministic"] is True and trainer.strategy.root_device.type == "cuda":
        check_deterministic(model)
    _check_callbacks(trainer, model)


def check_deterministic(model: DepthModule) -> None:
    if not model.network.deterministic_on_cuda:
        raise InputError(
            f"This {type(model.network).__name__} trains through grid_sample, which has no deterministic form on a "
            "GPU. Give --trainer.deterministic warn, which makes everything else deterministic."
        )


def limited_batches(trainer: Trainer, data: PanoramaDataModule, split: Split) -> int:
    """The batches that each process takes from a loaded split. A limit that leaves none is refused."""
    size = data.train_batch_size if split == "train" else data.batch_size
    panoramas = len(data.training_set() if split == "train" else data.splits[split])
    whole = math.ceil(math.ceil(panoramas / trainer.world_size) / size)
    limit = getattr(trainer, f"limit_{split}_batches")
    if not (batches := min(limit, whole) if isinstance(limit, int) else int(limit * whole)):
        raise InputError(
            f"trainer.limit_{split}_batches is {limit}, which leaves none of the {whole} batches. Raise it, or give a "
            "whole number of batches."
        )
    return batches


def _check_parts(trainer: Any, model: DepthModule, data: PanoramaDataModule) -> None:
    names = [part.name for part in data.parts("val")]
    metric = model.monitor.rpartition("/")[2]
    check_choice("model.monitor", model.monitor, [f"val/{metric}", *(f"val/{name}/{metric}" for name in names)])
    limit = trainer.limit_val_batches
    if len(names) > 1 and (isinstance(limit, int) or limit < 1) and not trainer.fast_dev_run:
        raise InputError(
            "trainer.limit_val_batches would leave the last datasets of the mixture out of validation. Leave it unset, "
            "and give them smaller validation splits."
        )


def _check_range(model: DepthModule, data: PanoramaDataModule) -> None:
    if data.max_depth not in (INDOOR_RANGE, model.max_depth):
        raise InputError(
            f"data.max_depth is {data.max_depth:g} m, but model.max_depth would limit the loss to {model.max_depth:g} "
            "m. Give --model.max_depth null."
        )
    if (farthest := model.network.output_limit) < model.max_depth:
        raise InputError(
            f"The network predicts at most {farthest:g} m, but is to be trained up to {model.max_depth:g} m. Give "
            f"--model.network.max_depth {model.max_depth:g}."
        )
    if not data.splits["train"].share_within(model.min_depth, model.max_depth):
        raise InputError(
            f"None of the training depth lies in the loss's range, ({model.min_depth:g}, {model.max_depth:g}] m. "
            "Change model.min_depth or model.max_depth."
        )


def _check_callbacks(trainer: Any, model: DepthModule) -> None:
    logs_its_own = any(is_users(type(part).__module__) for part in (model, *trainer.callbacks))
    known = model.metric_info if trainer.limit_val_batches else {}
    for callback in trainer.callbacks:
        name = type(callback).__name__
        for kind, remedy in _UNSUPPORTED_CALLBACKS.items():
            if isinstance(callback, kind):
                raise InputError(f"The callback {name} is not supported. {remedy}")
        if isinstance(callback, EarlyStopping | ModelCheckpoint) and (monitor := callback.monitor):
            metric = known.get(monitor.rpartition("/")[2]) if monitor.startswith("val/") else None
            if metric is None and not logs_its_own and monitor not in ("step", "epoch", "train/loss"):
                raise InputError(
                    f"{name} monitors {monitor}, which this run does not log. Choose a validation score, such as "
                    "val/absrel, and leave validation on."
                )
            if metric and callback.mode != (mode := "max" if metric.higher_is_better else "min"):
                raise InputError(f"{name} would seek the worst {monitor}. Set its mode to {mode}.")
