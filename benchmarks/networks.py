"""Both networks against a yardstick: torchvision's ResNet-50, eager and in float32, on the same input."""

from collections.abc import Callable
from functools import partial

import torch
import torchvision
from torch import Tensor, nn

from benchmarks.timing import alternate
from depth360 import ContextFusion, ContourletNet
from depth360.losses.contextfusion import ContextFusionLoss
from depth360.losses.contourlet import ContourletLoss


def infer(net: nn.Module, rgb: Tensor) -> None:
    with torch.inference_mode():
        net(rgb)


def training_step(net: nn.Module, loss: Callable[..., Tensor], rgb: Tensor, fused: bool) -> Callable[[], None]:
    optimiser = torch.optim.Adam(net.train().parameters(), 1e-4, fused=fused)

    def step() -> None:
        optimiser.zero_grad()
        loss(net(rgb)).backward()
        optimiser.step()

    return step


def total(loss: nn.Module, truth: Tensor, output: object) -> Tensor:
    return torch.stack(list(loss(output, truth, truth > 0).values())).sum()


def report(work: str, jobs: dict[str, Callable[[], None]]) -> None:
    seconds = alternate(jobs)
    for name, value in seconds.items():
        print(f"{work:30}{name:15}{value:6.2f} s{value / seconds['ResNet-50']:6.2f} yardsticks", flush=True)


def main() -> None:
    yardstick, contourlet = torchvision.models.resnet50(), ContourletNet(pretrained=False)
    nets = {"ResNet-50": yardstick, "contourlet": contourlet, "ContextFusion": ContextFusion(pretrained=False)}
    rgb = torch.rand(1, 3, 512, 1024)
    report("inference, 512×1024, batch 1", {name: partial(infer, net.eval(), rgb) for name, net in nets.items()})

    rgb, truth = torch.rand(2, 3, 256, 512), 1 + torch.rand(2, 1, 256, 512)
    contextfusion = ContextFusion(pretrained=False, patch_size=128)
    steps = {
        "ResNet-50": training_step(yardstick, torch.mean, rgb, fused=False),
        "contourlet": training_step(contourlet, partial(total, ContourletLoss(), truth), rgb, fused=True),
        "ContextFusion": training_step(contextfusion, partial(total, ContextFusionLoss(), truth), rgb, fused=True),
    }
    report("training, 256×512, batch 2", steps)


if __name__ == "__main__":
    main()
