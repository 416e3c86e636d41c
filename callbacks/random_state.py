"""Carrying each process's random numbers across an interruption."""

import random
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from depth360.callbacks.together import from_every_process

_KEY = "random_states"


class RandomState(Callback):
    """Stores the generators of PyTorch, NumPy and Python, so that dropout and the like go on as if unbroken."""

    def __init__(self) -> None:
        self._stored: dict[str, Any] | None = None

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        kind, keys, *position = np.random.get_state(legacy=True)  # noqa: NPY002 (users' code may draw from it)
        state = {"torch": torch.get_rng_state(), "python": random.getstate()}
        state["numpy"] = kind, np.asarray(keys).tolist(), *position
        if pl_module.device.type == "cuda":
            state["cuda"] = torch.cuda.get_rng_state(pl_module.device)
        checkpoint[_KEY] = from_every_process(trainer, state)

    def on_load_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if _KEY in checkpoint:
            self._stored = checkpoint[_KEY][trainer.global_rank]
            self._stored |= {key: self._stored[key].clone() for key in ("torch", "cuda") if key in self._stored}

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if state := self._stored:
            torch.set_rng_state(state["torch"])
            random.setstate(state["python"])
            np.random.set_state(state["numpy"])  # noqa: NPY002
            if "cuda" in state and pl_module.device.type == "cuda":
                torch.cuda.set_rng_state(state["cuda"], pl_module.device)
            self._stored = None
