"""The networks against a reference: torchvision's ResNet-50, eager and in float32, on the same input."""

from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch import nn

from benchmarks.arithmetic import matmul_rate
from benchmarks.timing import alternate, in_fresh_process, memory_mb
from depth360 import ContextFusion, ContourletNet, PanoDPT, keep_freed_memory, optimize
from depth360.networks.contextfusion.loss import ContextFusionLoss
from depth360.networks.contourlet.loss import ContourletLoss
from depth360.networks.panodpt.loss import PanoDPTLoss
from depth360.runs.cost import gflop

NETWORKS = ("contourlet", "ContextFusion", "PanoDPT")
Job = Callable[[], object]


def build(name: str, height: int) -> tuple[Any, nn.Module]:
    """A full-size network and its loss."""
    if name == "contourlet":
        return ContourletNet(pretrained=False), ContourletLoss()
    if name == "PanoDPT":
        return PanoDPT(pretrained=False), PanoDPTLoss()
    return ContextFusion(pretrained=False, patch_size=height // 2), ContextFusionLoss()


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
