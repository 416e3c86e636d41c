"""The steps, optimiser and scoring that every architecture shares."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, Literal, Self, get_args

import numpy as np
import torch
from lightning import LightningModule
from lightning.pytorch.callbacks import Timer
from torch import Tensor, nn

from depth360.data.dataset import Batch
from depth360.errors import InputError, check_choice
from depth360.figures.sheet import Picture
from depth360.inference.averaging import SINGLE_VIEW
from depth360.metrics.accumulate import DepthMetrics
from depth360.metrics.protocol import INDOOR_RANGE, STANDARD
from depth360.metrics.table import ScoreTable
from depth360.muon import Muon, hidden_matrices
from depth360.networks.base import DepthNetwork, DepthOutput
from depth360.networks.recompute import recompute_in_backward

Schedule = Literal["constant", "cosine", "cosine_in_time"]
Optimizer = Literal["adam", "muon"]


class DepthModule(LightningModule):
    """Trains a network and scores it. A subclass supplies :meth:`loss_terms`.

    Args:
        network: The network.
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
        optimizer: ``adam``, or ``muon`` for the wide layers outside the encoder and Adam for the rest.
    """

    def __init__(
        self,
        network: DepthNetwork,
        lr: float = 1e-4,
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
        optimizer: Optimizer = "adam",
    ) -> None:
        super().__init__()
        check_choice("schedule", schedule, get_args(Schedule))
        check_choice("optimizer", optimizer, get_args(Optimizer))
        if min(lr, encoder_lr or 0, weight_decay, final_lr_fraction, warmup_steps) < 0:
            raise InputError(
                "model.lr, encoder_lr, final_lr_fraction, warmup_steps and weight_decay cannot be negative."
            )
        if not 0 <= min_depth < (math.inf if max_depth is None else max_depth):
            raise InputError(f"model.min_depth ({min_depth}) must be 0 or more, and below max_depth ({max_depth}).")
        self.network = network
        self.lr, self.encoder_lr, self.weight_decay = lr, lr if encoder_lr is None else encoder_lr, weight_decay
        self.schedule, self.final_lr_fraction, self.freeze_encoder = schedule, final_lr_fraction, freeze_encoder
        self.min_depth, self.warmup_steps = min_depth, warmup_steps
        self._own_max_depth = max_depth
        if (freeze_encoder or encoder_lr is not None) and not hasattr(network, "encoder"):
            raise InputError(f"{type(network).__name__} has no encoder. Leave freeze_encoder and encoder_lr unset.")
        if freeze_encoder:
            self._encoder.requires_grad_(False).eval()
        if activation_checkpointing:
            recompute_in_backward(network)
        self._compile, self._muon = compile, optimizer == "muon"
        self.protocols = [STANDARD]  # standard comes first
        self.averaging = SINGLE_VIEW
        self.follow_range(INDOOR_RANGE)
        self.scores: dict[str, ScoreTable] = {}  # of the latest validation or test, by protocol
        self.stage_scores: dict[str, ScoreTable] = {}  # likewise, under standard, by stage
        self._metrics: dict[str, DepthMetrics] = {}
        self._stage_metrics: dict[str, DepthMetrics] = {}

    def follow_range(self, max_depth: float) -> None:
        """Score up to a dataset's range in metres, and train up to it unless the module has a limit of its own."""
        self.max_depth = self._own_max_depth or max_depth
        self.protocols[0] = replace(STANDARD, max_depth=max_depth)

    def loss_terms(self, output: Any, truth: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Named scalars whose sum is the loss, for the network's output and B×1×H×2H truth and validity."""
        raise NotImplementedError

    def pictures(self, rgb: Tensor, truth: Tensor, output: Any) -> list[Picture]:
        """Pictures of the network's inside for a batch of one. ``truth`` is NaN where it does not count."""
        return []

    def infer(self, batch: Batch) -> DepthOutput:
        """The output that is scored."""
        if self.averaging.views > 1:
            return DepthOutput(self.averaging(lambda view: self(view).depth, batch["rgb"]))
        return self(batch["rgb"])

    def forward(self, rgb: Tensor) -> DepthOutput:
        return self.network(rgb.to(self.dtype))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.freeze_encoder:
            self._encoder.eval()
        return self

    def training_mask(self, batch: Batch) -> Tensor:
        return batch["mask"] & (batch["depth"] > self.min_depth) & (batch["depth"] <= self.max_depth)

    def batch_loss_terms(self, batch: Batch) -> dict[str, Tensor]:
        return self.loss_terms(self(batch["rgb"]), batch["depth"], self.training_mask(batch))

    def training_step(self, batch: Batch) -> dict[str, Any]:
        terms = _compiled_loss_terms()(self, batch) if self._compile else self.batch_loss_terms(batch)
        return {"loss": sum(terms.values()), "terms": {name: term.detach() for name, term in terms.items()}}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        in_encoder = set(self._encoder.parameters())
        matrices = {weight: None for weight in hidden_matrices(self) if self._muon and weight not in in_encoder}
        rest = [
            parameter for parameter in self.parameters() if parameter not in in_encoder and parameter not in matrices
        ]
        groups = [{"params": rest, "lr": self.lr, "peak_lr": self.lr}]
        if in_encoder and not self.freeze_encoder:
            groups.append({"params": self._encoder.parameters(), "lr": self.encoder_lr, "peak_lr": self.encoder_lr})
        if matrices:
            groups.append({"params": list(matrices), "lr": self.lr, "peak_lr": self.lr, "orthogonal": True})
        # Lightning will not clip for a fused optimiser in mixed precision. Under float16 it gets
        # scaled gradients, which Muon cannot use.
        clipped = self.trainer.gradient_clip_val and self.trainer.precision.endswith("-mixed")
        fused = not (clipped or (matrices and self.trainer.precision == "16-mixed"))
        return (Muon if matrices else torch.optim.AdamW)(groups, weight_decay=self.weight_decay, fused=fused)

    def on_train_start(self) -> None:
        # Asking any earlier would start the loader's workers on epoch 0, before a resumed run has its epoch back.
        self._total_steps = self.trainer.estimated_stepping_batches
        callbacks = self.trainer.callbacks  # type: ignore[attr-defined]
        self._timer = next(
            (one for one in callbacks if isinstance(one, Timer) and one.time_remaining() is not None), None
        )
        if self.schedule == "cosine_in_time" and self._timer is None:
            raise InputError('The cosine_in_time schedule needs an end. Set trainer.max_time, as in "00:00:30:00".')

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        if batch_idx == 0:  # each epoch has its own random numbers, so a resumed run draws what an unbroken one would
            entropy = int(os.environ.get("PL_GLOBAL_SEED", 0)), self.current_epoch, self.global_rank
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))
        # The rate follows from the step and today's total. A restored scheduler would keep an extended run's old one.
        if self.schedule != "constant" or self.warmup_steps:
            share = self._cosine() * min((self.global_step + 1) / (self.warmup_steps or 1), 1)
            for group in self.trainer.optimizers[0].param_groups:
                group["lr"] = group["peak_lr"] * share

    def _cosine(self) -> float:
        """The share of each rate that the schedule leaves at this step."""
        done = self.global_step / self._total_steps if self.schedule != "constant" else 0.0
        if self.schedule == "cosine_in_time" and self._timer:
            spent = self._timer.time_elapsed()  # by the first process's clock, or their weights would drift apart
            done = max(done, self.trainer.strategy.broadcast(spent / (spent + (self._timer.time_remaining() or 0))))
        return self.final_lr_fraction + (1 - self.final_lr_fraction) * ((1 + math.cos(math.pi * min(done, 1))) / 2)

    def on_validation_epoch_start(self) -> None:
        self._metrics, self._stage_metrics = {protocol.name: DepthMetrics(protocol) for protocol in self.protocols}, {}

    def validation_step(self, batch: Batch) -> Tensor:
        output, truth = self.infer(batch), (batch["depth"], batch["mask"], batch["index"])
        for metric in self._metrics.values():
            metric.update(output.depth, *truth)
        for stage, depth in output.stages().items():
            if stage not in self._stage_metrics:
                self._stage_metrics[stage] = DepthMetrics(replace(self.protocols[0], geometry=False))
            self._stage_metrics[stage].update(depth, *truth)
        return output.depth

    def on_validation_epoch_end(self) -> None:
        self.scores = {protocol: metric.table() for protocol, metric in self._metrics.items()}
        self.stage_scores = {stage: metric.table() for stage, metric in self._stage_metrics.items()}
        split = "test" if self.trainer.testing else "val"
        tables = {split: self.scores[STANDARD.name]} | {f"{split}/{k}": table for k, table in self.stage_scores.items()}
        values = {f"{prefix}/{key}": mean for prefix, table in tables.items() for key, mean in table.means().items()}
        self.log_dict(values | {"step": float(self.global_step)})  # every process has the same values

    def on_test_epoch_start(self) -> None:
        self.on_validation_epoch_start()

    def test_step(self, batch: Batch) -> Tensor:
        return self.validation_step(batch)

    def on_test_epoch_end(self) -> None:
        self.on_validation_epoch_end()

    @property
    def _encoder(self) -> nn.Module:
        return getattr(self.network, "encoder", nn.Identity())


@cache
def _compiled_loss_terms() -> Callable[[DepthModule, Batch], dict[str, Tensor]]:
    """Compiling a function, not the module, leaves the checkpoint's keys as they are."""
    return torch.compile(lambda module, batch: module.batch_loss_terms(batch), dynamic=False)
