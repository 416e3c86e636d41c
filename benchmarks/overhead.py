"""What fit adds to the bare training step, and test, with all its metrics, to bare inference."""

import copy
import os
import statistics
import tempfile
import time
from typing import Any

import torch
from lightning import Callback, Trainer

from benchmarks.networks import training_step
from benchmarks.timing import call

_CASES = [("contourlet", 256, []), ("contextfusion", 256, ["--model.network.patch_size=128"]), ("contourlet", 512, [])]


class Twin(Callback):
    """Does the bare work inside the real command, in turn with the command's own."""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        network = copy.deepcopy(pl_module.network)
        self.ratios = list[float]()
        self.resumed = 0.0

        def loss() -> Any:
            return sum(pl_module.loss(network(self.batch["rgb"]), self.batch["depth"], self.batch["mask"]).values())

        self.bare_step = training_step(network, loss)

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.batch = batch
        start = time.perf_counter()
        self.bare_step()
        self.ratios.append((start - self.resumed) / (time.perf_counter() - start))
        self.resumed = time.perf_counter()

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        print(f"\nratio {statistics.median(self.ratios[2:])}")

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        self._bare_pass(trainer, pl_module, 1)
        self.before = self._bare_pass(trainer, pl_module, trainer.num_test_batches[0])
        self.start = time.perf_counter()

    def on_test_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        own = time.perf_counter() - self.start
        print(f"\nratio {2 * own / (self.before + self._bare_pass(trainer, pl_module, trainer.num_test_batches[0]))}")

    def _bare_pass(self, trainer: Any, module: Any, batches: int) -> float:
        data = trainer.datamodule
        start = time.perf_counter()
        rgb = torch.rand(data.batch_size, data.height, 2 * data.height, 3).permute(0, 3, 1, 2)
        for _ in range(batches):
            module.network(rgb)
        return time.perf_counter() - start


def added(*arguments: object) -> float:
    printed = call(*arguments, "--trainer.callbacks+=benchmarks.overhead.Twin", "--evaluation.panoramas=0").printed
    return float(printed.partition("\nratio ")[2].split()[0]) - 1


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DEPTH360_CACHE"] = f"{scratch}/cache"
        for name, height, options in _CASES:
            batch = 512 // height
            run = f"{scratch}/{name}{height}"
            configs = f"--config=configs/model/{name}.yaml", "--config=configs/data/rooms.yaml"
            data = {
                "height": height,
                "batch_size": batch,
                "train_size": 15 * batch,
                "val_size": 1,
                "test_size": 12 * batch,
            }
            options = [*options, *(f"--data.{key}={value}" for key, value in data.items()), "--trainer.max_epochs=1"]
            fit = added("fit", *configs, *options, "--model.network.pretrained=false", f"--run_dir={run}")
            test = added("test", f"--ckpt_path={run}/checkpoints/best.ckpt")
            print(f"{name} at height {height}, batch {batch}: fit {fit:+.1%}, test {test:+.1%}", flush=True)


if __name__ == "__main__":
    main()
