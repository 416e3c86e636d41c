"""The networks against a reference: torchvision's ResNet-50, eager and in float32, on the same input."""

from collections.abc import Callable
from inspect import signature
from pkgutil import resolve_name
from typing import Any

import torch
import torchvision
from torch import nn

import depth360.networks
from benchmarks.arithmetic import matmul_rate
from benchmarks.timing import alternate, in_fresh_process, memory_mb
from depth360 import keep_freed_memory, optimize
from depth360.runs.config import find_config, flatten, read_config
from depth360.runs.cost import gflop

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


def job(name: str, training: bool, optimised: bool = True) -> Job:
    rgb = torch.rand(2, 3, 256, 512) if training else torch.rand(1, 3, 512, 1024)
    if name == "reference":
        net = torchvision.models.resnet50()
        if training:
            return training_step(net, lambda: net(rgb).mean(), fused=False)
    else:
        (net, loss) = build(name, rgb.shape[2])
        truth = 1 + rgb[:, :1]
        if training:
            return training_step(net, lambda: sum(loss(net(rgb), truth, truth > 0).values()))
        net = optimize(net) if optimised else net
    net.eval()
    return torch.inference_mode()(lambda: net(rgb))


def measure(name: str, training: bool, keep: bool) -> tuple[float, float, float]:
    """Our seconds, the reference's, and the process's peak memory in MB before the reference was built."""
    if keep:
        keep_freed_memory()
    ours = job(name, training)
    ours(), ours()
    peak = memory_mb()
    seconds = alternate({"ours": ours, "reference": job("reference", training)}, 5 if training else 9)
    return seconds["ours"], seconds["reference"], peak


def main() -> None:
    print(f"Matrix multiplication: {(rate := in_fresh_process(matmul_rate)):.0f} GFLOP/s")
    for training, work in enumerate(("inference, 512×1024", "training, 2×256×512")):
        for name in NETWORKS:
            size = gflop(job(name, bool(training), optimised=False))
            for keep, memory in enumerate(("default malloc", "memory reused")):
                ours, reference, peak = in_fresh_process(measure, name, training, keep)
                print(
                    f"{name:14}{work:21}{memory:18}{ours:5.2f} s / {reference:.2f} s = {ours / reference:.2f} "
                    f"× ResNet-50, {size:.0f} GFLOP at {size / ours / rate:.0%} of that rate, peak {peak:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
