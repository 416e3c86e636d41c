"""The networks against a reference: torchvision's ResNet-50, eager and in float32, on the same input."""

from collections.abc import Callable
from inspect import signature
from pkgutil import resolve_name
from typing import Any, get_args

import torch
import torchvision
from torch import nn

import depth360.networks
from benchmarks.arithmetic import matmul_rate
from benchmarks.timing import alternate, in_fresh_process, memory_mb
from depth360 import keep_freed_memory, optimize
from depth360.inference.optimized import Precision
from depth360.runs.config import find_config, flatten, read_config
from depth360.runs.cost import gflop
from depth360.tensors import has_fast_bfloat16
from depth360.terminal import print_table

NETWORKS = [name for name in depth360.networks.NETWORKS if name != "row_prior"]
Job = Callable[[], object]


def build(name: str, height: int) -> tuple[Any, Any]:
    """A full-size network, and the loss that its shipped config names."""
    loss = flatten(read_config(find_config(f"configs/model/{name}.yaml")))["model.loss.class_path"]
    return _network_class(name)(**sized(name, height)), resolve_name(loss)()


def sized(name: str, height: int) -> dict[str, Any]:
    """The arguments that suit a network to a height, and download nothing."""
    settings = {"pretrained": False, "patch_size": height // 2, "height": height}
    return {key: value for key, value in settings.items() if key in signature(_network_class(name)).parameters}


def _network_class(name: str) -> Any:
    return getattr(depth360, depth360.networks.NETWORKS[name])


def training_step(net: nn.Module, loss: Callable[[], Any], fused: bool = True) -> Job:
    optimiser = torch.optim.Adam(net.train().parameters(), 1e-4, fused=fused)

    def step() -> None:
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()

    return step


def job(name: str, training: bool, precision: Precision | None = "32") -> Job:
    """One pass or one training step. Without a precision, inference is that of the plain network."""
    rgb = torch.rand(2, 3, 256, 512) if training else torch.rand(1, 3, 512, 1024)
    if name == "reference":
        net = torchvision.models.resnet50()
        if training:
            return training_step(net, lambda: net(rgb).mean(), fused=False)
    else:
        net, loss = build(name, rgb.shape[2])
        truth = 1 + rgb[:, :1]
        if training:
            autocast = torch.autocast("cpu", torch.bfloat16, enabled=precision == "bf16")
            return training_step(net, autocast(lambda: sum(loss(net(rgb), truth, truth > 0).values())))
        net = optimize(net, precision=precision) if precision else net
    net.eval()
    return torch.inference_mode()(lambda: net(rgb))


def measure(name: str, training: bool) -> list[str]:
    """A row's cells: the ratio in each precision, and in float32 the seconds, the GFLOP and the peak memory."""
    keep_freed_memory()
    jobs = {"32": job(name, training)}
    jobs["32"]()
    peak = memory_mb()
    if has_fast_bfloat16(torch.device("cpu")):
        jobs["bf16"] = job(name, training, "bf16")
    seconds = alternate(jobs | {"reference": job("reference", training)}, 5 if training else 9)
    ratios = [f"{seconds[key] / seconds['reference']:.2f}" if key in jobs else "–" for key in get_args(Precision)]
    return [*ratios, f"{seconds['32']:.2f}", f"{gflop(job(name, training, None)):.0f}", f"{peak:.0f}"]


def main() -> None:
    print(f"Matrix multiplication: {in_fresh_process(matmul_rate):.0f} GFLOP/s")
    works = {"inference, 512×1024": False, "training step, 2×256×512": True}
    rows = [
        [name, work, *in_fresh_process(measure, name, training)]
        for work, training in works.items()
        for name in NETWORKS
    ]
    print_table(["Network", "Work", "× ResNet-50, float32", "bfloat16", "Seconds", "GFLOP", "Peak MB"], rows)


if __name__ == "__main__":
    main()
