"""A callback that makes a run fail on cue. The cue is in the environment, so the run's config stays the same."""

import os
import signal

import torch
from lightning import Callback

OPTION = "--trainer.callbacks+=tests.faults.Fault"


class Fault(Callback):
    """FAULT is "kind epoch rank". It strikes at that epoch's second batch, or for "late" just before last.ckpt."""

    def due(self, trainer):
        kind, epoch, rank = os.environ.get("FAULT", "none -1 -1").split()
        return kind if (int(epoch), int(rank)) == (trainer.current_epoch, trainer.global_rank) else None

    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        match batch_idx == 1 and self.due(trainer):
            case "raise":
                raise OSError("the node is on fire")
            case "nan":
                batch["rgb"][:] = torch.nan
                print("spoilt", *(trainer.datamodule.splits["train"].ids[index] for index in batch["index"]))
            case "SIGKILL" | "SIGTERM" as name:
                os.kill(os.getpid(), getattr(signal, name))

    def on_train_epoch_end(self, trainer, pl_module):
        if self.due(trainer) == "late":
            raise OSError("the node is on fire")
