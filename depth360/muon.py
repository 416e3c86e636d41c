"""The Muon optimiser (Jordan et al., 2024), scaled to share AdamW's rate and decay (Liu et al., 2025).

PyTorch's and timm's always work in bfloat16, which on a CPU without it takes several times as long as the network.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_ADAM_RMS = 0.2  # of a typical AdamW update
_QUINTIC = 3.4445, -4.7750, 2.0315
_NARROWEST = 16  # a layer with fewer inputs or outputs, such as a depth head, is left to AdamW


def hidden_matrices(module: nn.Module) -> list[Tensor]:
    """The weights that Muon suits: those of convolutions and linear layers that are wide on both sides."""
    layers = (part for part in module.modules() if isinstance(part, nn.Linear | nn.Conv2d | nn.ConvTranspose2d))
    return [layer.weight for layer in layers if min(layer.weight.flatten(1).shape) >= _NARROWEST]


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of n×rows×columns near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    (a, b, c) = _QUINTIC
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.AdamW):
    """AdamW, except that a group marked ``orthogonal`` moves along its orthogonalised Nesterov momentum."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        groups = self.param_groups
        for group in groups:
            if group.get("orthogonal"):
                self._orthogonal_step(group)
        self.param_groups = [group for group in groups if not group.get("orthogonal")]
        try:
            super().step()
        finally:
            self.param_groups = groups
        return loss

    @torch.no_grad()
    def _orthogonal_step(self, group: dict[str, Any]) -> None:
        by_shape = defaultdict(list)  # those of one shape make one batch
        for weight in group["params"]:
            if weight.grad is not None:
                if not self.state[weight]:  # AdamW expects a step in every state that it loads
                    self.state[weight].update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
                by_shape[weight.shape].append(weight)
        for weights in by_shape.values():
            momenta = [self.state[w]["momentum"] for w in weights]
            gradients = [w.grad for w in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            ahead = torch.stack(torch._foreach_lerp(gradients, momenta, _MOMENTUM))
            updates = orthogonalise(ahead.flatten(2)).reshape(ahead.shape)
            size = group["lr"] * _ADAM_RMS * max(ahead.flatten(2).shape[1:]) ** 0.5
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, updates.unbind(), alpha=-size)
