"""The steps and the scoring that every network shares."""

import math
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, Literal, Self, get_type_hints

import numpy as np
import torch
from lightning import Callback, LightningModule
from lightning.pytorch.callbacks import Timer
from torch import Tensor, nn
from torch.optim.lr_scheduler import ReduceLROnPlateau

from depth360.callbacks.loss_monitor import LossMonitor
from depth360.data.dataset import Batch
from depth360.data.source import Split
from depth360.datamodules.base import PanoramaDataModule
from depth360.errors import InputError, check_choice
from depth360.figures.picture import Picture
from depth360.inference.averaging import SINGLE_VIEW
from depth360.losses.base import DepthLoss
from depth360.metrics.accumulate import DepthMetrics
from depth360.metrics.catalogue import METRICS, DepthMetric, MetricInfo
from depth360.metrics.protocol import INDOOR_RANGE, STANDARD
from depth360.metrics.scoring import metric_names
from depth360.metrics.table import BOOKKEEPING, ScoreTable
from depth360.networks.base import DepthNetwork, DepthOutput
from depth360.networks.recompute import recompute_in_backward
from depth360.optimization import DEFAULT_LR, Optimization, OptimizerFactory, Schedule, SchedulerFactory


class DepthModule(LightningModule):
    """Trains a network with a loss, and scores it. It works under any Trainer.

    A batch is a dict with ``rgb``, B×3×H×2H in [0, 1], and ``depth``, B×1×H×2H metres. It may hold a boolean ``mask``
    of the measured depth, and each panorama's ``index`` in its dataset.

    Args:
        network: The network.
        loss: Maps the network's output, the truth and its mask to a scalar, or to named terms whose sum is the loss.
            A subclass may define ``loss_terms`` in its place.
        lr: The learning rate.
        encoder_lr: The encoder's learning rate, if it differs.
        freeze_encoder: Keep the encoder's weights and BatchNorm statistics as they are.
        schedule: Keep the rates ``constant``, or let them fall along a ``cosine`` at every step. Under
            ``cosine_in_time`` it ends with trainer.max_time if that comes first, to give networks equal time.
        final_lr_fraction: The share of each rate at which the cosine ends.
        weight_decay: Decoupled weight decay, as in AdamW.
        min_depth: Train on truth above this many metres,
        max_depth: and at most this many. By default the dataset's range, data.max_depth.
        compile: Compile the network and the loss for training, as one graph. It takes minutes, and is meant for GPUs.
        activation_checkpointing: Save memory in training by running parts of the network twice.
        warmup_steps: The rates rise linearly over this many first steps.
        optimizer: ``adam``; ``muon`` for the wide layers outside the encoder and Adam for the rest; or any
            optimiser class with its arguments.
        lr_scheduler: A scheduler class with its arguments, in place of ``schedule``.
        lr_scheduler_interval: When that is stepped.
        metrics: Scores of your own.
        monitor: The validation score that chooses best.ckpt. That of one dataset in a mixture is val/NAME/absrel.
    """

    def __init__(
        self,
        network: DepthNetwork,
        loss: DepthLoss | None = None,
        lr: float = DEFAULT_LR,
        encoder_lr: float | None = None,
        freeze_encoder: bool = False,
        schedule: Schedule = "constant",
        final_lr_fraction: float = 0.01,
        weight_decay: float = 0.0,
        min_depth: float = 0.0,
        max_depth: float | None = None,
        compile: bool = False,
        activation_checkpointing: bool = False,
        warmup_steps: int = 0,
        optimizer: Literal["adam", "muon"] | OptimizerFactory = "adam",
        lr_scheduler: SchedulerFactory | None = None,
        lr_scheduler_interval: Literal["epoch", "step"] = "epoch",
        metrics: list[DepthMetric] | None = None,
        monitor: str = "val/absrel",
    ) -> None:
        super().__init__()
        if not 0 <= min_depth < (math.inf if max_depth is None else max_depth):
            raise InputError(f"model.min_depth ({min_depth}) must be 0 or more, and below max_depth ({max_depth}).")
        if (freeze_encoder or encoder_lr is not None) and not hasattr(network, "encoder"):
            raise InputError(f"{type(network).__name__} has no encoder. Leave freeze_encoder and encoder_lr unset.")
        self.network = network
        self.loss = loss
        self._check_loss()
        self.optimization = Optimization(
            optimizer, lr, encoder_lr, weight_decay, schedule, final_lr_fraction, warmup_steps, lr_scheduler
        )
        self.lr_scheduler_interval = lr_scheduler_interval
        self.freeze_encoder = freeze_encoder
        if freeze_encoder:
            self._encoder.requires_grad_(False).eval()
        if activation_checkpointing:
            recompute_in_backward(network)
        self._compile = compile

        self.metrics = metrics or []
        self.metric_info = METRICS | _describe(self.metrics)
        every_validation = [*metric_names(), *(metric.name for metric in self.metrics)]
        in_any_dataset = re.sub(r"^val/\w+/", "val/", monitor)
        check_choice("model.monitor", in_any_dataset, [f"val/{name}" for name in every_validation])
        self.monitor = monitor
        self.protocols = [STANDARD]  # standard comes first
        self.averaging = SINGLE_VIEW
        self.min_depth = min_depth
        self._own_max_depth = max_depth
        self.follow_range(INDOOR_RANGE)
        self.scores: dict[str, ScoreTable] = {}  # of the latest validation or test, by protocol
        self.stage_scores: dict[str, ScoreTable] = {}  # likewise, under standard, by stage
        self._scoring: dict[str, DepthMetrics] = {}
        self._stage_scoring: dict[str, DepthMetrics] = {}
        self._scored_so_far = 0

    def follow_range(self, max_depth: float) -> None:
        """Score up to a dataset's range in metres, and train up to it unless the module has a limit of its own."""
        self.max_depth = self._own_max_depth or max_depth
        self.protocols[0] = replace(STANDARD, max_depth=max_depth)

    @property
    def monitor_info(self) -> MetricInfo:
        return self.metric_info[self.monitor.rpartition("/")[2]]

    def own_metrics(self) -> dict[str, dict[str, Any]]:
        """The user's metrics, as runs and results record them."""
        return {metric.name: metric.info._asdict() for metric in self.metrics}

    def loss_terms(self, output: Any, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Named scalars whose sum is the loss, for the network's output and B×1×H×2H truth and validity."""
        assert self.loss is not None
        terms = self.loss(output, truth, mask)
        return {"loss": terms} if isinstance(terms, Tensor) else terms

    def pictures(self, rgb: Tensor, truth: Tensor, output: Any) -> list[Picture]:
        """Pictures of the network's inside for a batch of one. ``truth`` is NaN where it does not count."""
        return self.network.pictures(rgb, truth, output) if isinstance(self.network, DepthNetwork) else []

    def forward(self, rgb: Tensor) -> DepthOutput:
        return self.network(rgb.to(self.dtype))

    def infer(self, batch: Batch) -> DepthOutput:
        """The output that is scored."""
        if self.averaging.views > 1:
            return DepthOutput(self.averaging(lambda view: self(view).depth, batch["rgb"]))
        return self(batch["rgb"])

    def setup(self, stage: str) -> None:
        if max_depth := getattr(self.trainer.datamodule, "max_depth", None):  # type: ignore[attr-defined]
            self.follow_range(max_depth)

    # Training

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_encoder:
            self._encoder.eval()
        return self

    def training_mask(self, batch: Batch) -> Tensor:
        in_range = (batch["depth"] > self.min_depth) & (batch["depth"] <= self.max_depth)
        return batch["mask"] & in_range if "mask" in batch else in_range

    def batch_loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_terms(self(batch["rgb"]), batch["depth"], self.training_mask(batch))

    def training_step(self, batch: Batch) -> dict[str, Any]:
        terms = _compiled_loss_terms()(self, batch) if self._compile else self.batch_loss_terms(batch)
        return {"loss": sum(terms.values()), "terms": {name: term.detach() for name, term in terms.items()}}

    def configure_callbacks(self) -> list[Callback]:
        return [] if self._callback(LossMonitor) else [LossMonitor()]

    def configure_optimizers(self) -> Any:
        clipped = bool(self.trainer.gradient_clip_val)
        optimizer = self.optimization.build(self, self._encoder, self.freeze_encoder, self.trainer.precision, clipped)
        if self.optimization.lr_scheduler is None:
            return optimizer
        scheduler = self.optimization.lr_scheduler(optimizer)
        settings: dict[str, Any] = {"scheduler": scheduler, "interval": self.lr_scheduler_interval}
        if isinstance(scheduler, ReduceLROnPlateau):
            settings["monitor"] = getattr(scheduler, "monitor", self.monitor)
        return {"optimizer": optimizer, "lr_scheduler": settings}

    def on_train_start(self) -> None:
        # Asking any earlier would start the loader's workers on epoch 0, before a resumed run has its epoch back.
        self._total_steps = self.trainer.estimated_stepping_batches
        timer = self._callback(Timer)
        self._timer = timer if timer and timer.time_remaining() is not None else None
        if self.optimization.schedule == "cosine" and not 0 <= self._total_steps < math.inf:
            raise InputError("The cosine schedule needs an end. Set trainer.max_epochs or trainer.max_steps.")
        if self.optimization.schedule == "cosine_in_time" and self._timer is None:
            raise InputError('The cosine_in_time schedule needs an end. Set trainer.max_time, as in "00:00:30:00".')

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        if batch_idx == 0 and (seed := os.environ.get("PL_GLOBAL_SEED")):  # each epoch has its own random numbers
            entropy = int(seed), self.current_epoch, self.global_rank
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        self.optimization.set_rates(self.trainer.optimizers[0], self.global_step, self._share_done())

    def _share_done(self) -> float:
        """How much of the training lies behind, by its steps or, under ``cosine_in_time``, by its clock."""
        done = self.global_step / self._total_steps
        if self.optimization.schedule == "cosine_in_time" and self._timer:
            spent = self._timer.time_elapsed()  # by the first process's clock, or their weights would drift apart
            done = max(done, self.trainer.strategy.broadcast(spent / (spent + (self._timer.time_remaining() or 0))))
        return done

    # Scoring

    def on_validation_epoch_start(self) -> None:
        self._scoring = {protocol.name: DepthMetrics(protocol) for protocol in self.protocols}
        self._scoring[STANDARD.name] = DepthMetrics(self.protocols[0], self.metrics)
        self._stage_scoring = {}
        self._scored_so_far = 0

    def validation_step(self, batch: Batch) -> Tensor:
        self._complete(batch)
        output = self.infer(batch)
        truth = batch["depth"], batch["mask"], batch["index"]
        for scoring in self._scoring.values():
            scoring.update(output.depth, *truth)
        for stage, depth in output.stages().items():
            if stage not in self._stage_scoring:
                self._stage_scoring[stage] = DepthMetrics(replace(self.protocols[0], geometry=False))
            self._stage_scoring[stage].update(depth, *truth)
        return output.depth

    def on_validation_epoch_end(self) -> None:
        self.scores = {protocol: scoring.table() for protocol, scoring in self._scoring.items()}
        self.stage_scores = {stage: scoring.table() for stage, scoring in self._stage_scoring.items()}
        values = self.named_means(self.scores[STANDARD.name])
        for stage, table in self.stage_scores.items():
            values = self.named_means(table, f"{stage}/") | values
        self.log_dict(values | {"step": float(self.global_step)})  # every process has the same values

    def named_means(self, table: ScoreTable, prefix: str = "") -> dict[str, float]:
        """The means of the split that is being scored, under the names they are logged by."""
        split: Split = "test" if self.trainer.testing else "val"
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        parts = data.parts(split) if isinstance(data, PanoramaDataModule) else []
        return {f"{split}/{prefix}{key}": mean for key, mean in table.means_by_part(parts).items()}

    def on_test_epoch_start(self) -> None:
        self.on_validation_epoch_start()

    def test_step(self, batch: Batch) -> Tensor:
        return self.validation_step(batch)

    def on_test_epoch_end(self) -> None:
        self.on_validation_epoch_end()

    def _complete(self, batch: Any) -> None:
        """Give a batch from the user's own loader the mask and the indices that scoring and the callbacks need."""
        count = len(batch["depth"])
        if "mask" not in batch:
            batch["mask"] = batch["depth"] > 0
        if "index" not in batch:  # as a DistributedSampler deals them out
            places = torch.arange(self._scored_so_far, self._scored_so_far + count, device=self.device)
            batch["index"] = places * self.trainer.world_size + self.global_rank
        self._scored_so_far += count

    def _check_loss(self) -> None:
        if self.loss is None:
            if type(self).loss_terms is DepthModule.loss_terms:
                raise InputError("The model needs a loss. Give model.loss, such as depth360.BerHuLoss.")
            return
        with suppress(NameError, TypeError, AttributeError, KeyError):  # without annotations, any fits
            given = get_type_hints(self.network.forward)["return"]
            needed = get_type_hints(self.loss.forward)["output"]
            if issubclass(given, DepthOutput) and issubclass(needed, DepthOutput) and not issubclass(given, needed):
                network = type(self.network).__name__
                loss = type(self.loss).__name__
                raise InputError(f"{loss} needs a {needed.__name__}, which {network} does not give. Change model.loss.")

    def _callback[Kind](self, kind: type[Kind]) -> Kind | None:
        return next((one for one in self.trainer.callbacks if isinstance(one, kind)), None)  # type: ignore[attr-defined]

    @property
    def _encoder(self) -> nn.Module:
        return getattr(self.network, "encoder", nn.Identity())


def _describe(metrics: Sequence[DepthMetric]) -> dict[str, MetricInfo]:
    described: dict[str, MetricInfo] = {}
    for metric in metrics:
        name = getattr(metric, "name", "")
        if not name.replace("_", "").isalnum() or name in (*METRICS, *BOOKKEEPING, "id", "scene", *described):
            raise InputError(
                f"The metric {type(metric).__name__} is named {name!r}. Give it a name of letters, digits and "
                "underscores that no other metric has."
            )
        described[name] = metric.info
    return described


@cache
def _compiled_loss_terms() -> Callable[[DepthModule, Batch], dict[str, Tensor]]:
    """Compiling a function, not the module, leaves the checkpoint's keys as they are."""
    return torch.compile(lambda module, batch: module.batch_loss_terms(batch), dynamic=False)
