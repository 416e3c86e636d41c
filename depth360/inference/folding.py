"""Folding BatchNorm into the convolution before it."""

from collections import Counter
from typing import Any

import torch
from timm.layers import BatchNormAct2d, Conv2dSame
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from depth360.networks.encoder import Encoder

_CONVS, _NORMS = (nn.Conv2d, Conv2dSame), (nn.BatchNorm2d, BatchNormAct2d)  # exact types: subclasses may do more


class _Tracer(torch.fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return type(m) in _CONVS + _NORMS or super().is_leaf_module(m, module_qualified_name)


def fold_batch_norms(module: nn.Module) -> None:
    """Fold, in place, within timm encoders and ``nn.Sequential``, wherever a norm alone reads a convolution."""
    if isinstance(module, Encoder):
        _fold_traced(module.body)
    elif isinstance(module, nn.Sequential):
        _fold_traced(module)
    else:
        for child in module.children():
            fold_batch_norms(child)


def _fold_traced(module: nn.Module) -> None:
    if not any(type(part) in _NORMS for part in module.modules()):
        return
    try:
        calls = [node for node in _Tracer().trace(module).nodes if node.op == "call_module"]
    except Exception:  # code that branches on a shape can raise anything on a proxy; it just stays as it is
        return
    parts: dict[Any, Any] = {node: module.get_submodule(node.target) for node in calls}
    uses = Counter(parts.values())
    for node, conv in parts.items():
        reader: Any = next(iter(node.users)) if len(node.users) == 1 else None
        norm: Any = parts.get(reader)
        if type(conv) in _CONVS and type(norm) in _NORMS and uses[conv] == uses[norm] == 1 and norm.track_running_stats:
            conv.weight, conv.bias = fuse_conv_bn_weights(
                conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            )
            module.set_submodule(reader.target, getattr(norm, "act", nn.Identity()))
