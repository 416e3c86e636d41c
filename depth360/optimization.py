"""The optimiser, and the learning rate at each step."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from depth360.errors import InputError, check_choice
from depth360.muon import Muon, hidden_matrices

DEFAULT_LR = 1e-4
_POLYNOMIAL_POWER = 0.9  # the usual one since DeepLab, and HoHoNet's
Schedule = Literal["constant", "cosine", "cosine_in_time", "polynomial"]
OptimizerFactory = Callable[[Iterable], Optimizer]
SchedulerFactory = Callable[[Optimizer], LRScheduler]


@dataclass(frozen=True)
class Optimization:
    """The arguments of ``DepthModule`` with the same names."""

    optimizer: str | OptimizerFactory
    lr: float
    encoder_lr: float | None
    weight_decay: float
    schedule: Schedule
    final_lr_fraction: float
    warmup_steps: int
    lr_scheduler: SchedulerFactory | None

    def __post_init__(self) -> None:
        check_choice("schedule", self.schedule, get_args(Schedule))
        if isinstance(self.optimizer, str):
            check_choice("optimizer", self.optimizer, ("adam", "muon"))
        elif self.weight_decay:
            raise InputError("model.weight_decay is for adam and muon. Set it to 0, and give your optimiser its own.")
        if min(self.lr, self.encoder_lr or 0, self.weight_decay, self.final_lr_fraction, self.warmup_steps) < 0:
            raise InputError(
                "model.lr, encoder_lr, final_lr_fraction, warmup_steps and weight_decay cannot be negative."
            )
        if self.lr_scheduler and self._sets_rates:
            raise InputError(
                "lr_scheduler sets the rate by itself. Set model.schedule to constant, and warmup_steps to 0."
            )

    def build(self, model: nn.Module, encoder: nn.Module, frozen: bool, precision: str, clipped: bool) -> Optimizer:
        """The optimiser of ``model``, whose ``encoder`` has a rate of its own unless it is ``frozen``."""
        in_encoder = set(encoder.parameters())
        wide = hidden_matrices(model) if self.optimizer == "muon" else []
        matrices = {weight: None for weight in wide if weight not in in_encoder}
        rest = [weight for weight in model.parameters() if weight not in in_encoder and weight not in matrices]
        groups: list[dict[str, Any]] = [{"params": rest}]
        if in_encoder and not frozen:
            groups.append(
                {"params": encoder.parameters()} | ({} if self.encoder_lr is None else {"lr": self.encoder_lr})
            )
        if matrices:
            groups.append({"params": list(matrices), "orthogonal": True})

        optimizer: Optimizer
        if isinstance(self.optimizer, str):
            # Lightning will not clip for a fused optimiser in mixed precision. Under float16 it gets scaled gradients,
            # which Muon cannot use.
            fused = not ((clipped and precision.endswith("-mixed")) or (matrices and precision == "16-mixed"))
            kind = Muon if matrices else torch.optim.AdamW
            optimizer = kind(groups, lr=self.lr, weight_decay=self.weight_decay, fused=fused)
        else:
            optimizer = self.optimizer(groups)
            if self.lr not in (DEFAULT_LR, optimizer.param_groups[0]["lr"]):
                raise InputError(
                    f"lr is {self.lr}, but the optimiser has another rate. Give the rate to the optimiser."
                )
        for group in optimizer.param_groups:
            group["peak_lr"] = group["lr"]
        return optimizer

    def set_rates(self, optimizer: Optimizer, step: int, share_done: float) -> None:
        """Compute the rates afresh from today's total. A restored scheduler would keep an extended run's old one."""
        if not self._sets_rates:
            return
        done = 0.0 if self.schedule == "constant" else min(share_done, 1)
        left = (1 - done) ** _POLYNOMIAL_POWER if self.schedule == "polynomial" else (1 + math.cos(math.pi * done)) / 2
        decayed = self.final_lr_fraction + (1 - self.final_lr_fraction) * left
        share = decayed * min((step + 1) / (self.warmup_steps or 1), 1)
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * share

    @property
    def _sets_rates(self) -> bool:
        return self.schedule != "constant" or self.warmup_steps > 0
