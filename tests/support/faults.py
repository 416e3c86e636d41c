"""A callback that makes a run fail on cue. The cue is in the environment, so the run's config stays the same."""

import os
import signal

import torch
from lightning import Callback

OPTION = "--trainer.callbacks+=tests.support.faults.Fault"


class Fault(Callback):
    """FAULT is "kind epoch rank". It strikes at that epoch's second batch, or for "late" just before last.ckpt.

    A signal goes to this process, or with "group-" before its name to the whole job, as a terminal sends it.
    """

    def due(self, trainer):
        kind, epoch, rank = os.environ.get("FAULT", "none -1 -1").split()
        return kind if (int(epoch), int(rank)) == (trainer.current_epoch, trainer.global_rank) else None

    def on_train_batch_start(self, trainer, pl_module, batch, batch_idx):
        match batch_idx == 1 and self.due(trainer):
            case "raise":
                raise OSError("the node is on fire")
            case "memory":
                raise torch.OutOfMemoryError("CUDA out of memory")
            case "nan":
                batch["rgb"][:] = torch.nan
                print("spoilt", *(trainer.datamodule.splits["train"].ids[index] for index in batch["index"]))
            case str(name) if name.startswith("SIG"):
                os.kill(os.getpid(), getattr(signal, name))
            case str(name) if name.startswith("group-"):
                os.killpg(0, getattr(signal, name.removeprefix("group-")))

    def on_train_epoch_end(self, trainer, pl_module):
        match self.due(trainer):
            case "late":
                raise OSError("the node is on fire")
            case "stop":
                trainer.should_stop = True


class FailAfterEverySave(Callback):
    """Lets a run take one step past its checkpoint, and no second."""

    def on_train_start(self, trainer, pl_module):
        self.start = trainer.global_step

    def on_train_batch_end(self, trainer, pl_module, outputs, batch, batch_idx):
        if os.environ.get("FAULT") == "always -1 -1" and trainer.global_step == self.start + 2:
            raise OSError("the node is on fire")
