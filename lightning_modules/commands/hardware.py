"""Trainer settings that follow from the machine and from how the job was launched."""

import os
from typing import Any

import torch
from lightning.pytorch.plugins import LayerSync
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from timm.layers import convert_sync_batchnorm
from torch import nn

from depth360.errors import InputError


def on_cuda(accelerator: Any) -> bool:
    return accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available()


def training_precision(accelerator: Any) -> str:
    """bfloat16 where the GPU has it: unlike float16 it needs no loss scaling and cannot overflow."""
    return (
        "bf16-mixed" if on_cuda(accelerator) and torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"
    )


def fit_to_machine(settings: dict[str, Any], plugins: list[Any]) -> dict[str, Any]:
    """The Trainer arguments to use in place of those in ``settings``, with ours added to the user's ``plugins``."""
    cuda, plugins = on_cuda(settings["accelerator"]), list(plugins)
    changes: dict[str, Any] = {"plugins": plugins, "sync_batchnorm": False}
    if settings["accelerator"] == "auto" and not cuda:
        changes["accelerator"] = "cpu"
    if cuda and settings["benchmark"] is None:
        changes["benchmark"] = not settings["deterministic"]
    if cuda and settings["sync_batchnorm"]:  # it has no CPU form, and Lightning applies it under DDP only
        plugins.append(SyncBatchNorm())

    launched = _launched()
    if launched and settings["devices"] in (1, "1", "auto", -1, "-1") and settings["num_nodes"] in (1, launched[0]):
        changes["num_nodes"], changes["devices"] = launched
    if SLURMEnvironment.detect() and not TorchElasticEnvironment.detect():
        # Lightning's requeueing saves mid-epoch; and without several tasks, it would wait for ranks nobody starts.
        plugins.insert(0, SLURMEnvironment(auto_requeue=False) if launched else LightningEnvironment())
    return changes


def check_launch(nodes: int, devices: int) -> None:
    """Refuse a Trainer that would wait for processes that were not started, or leave started ones out."""
    if (launched := _launched()) and launched != (nodes, devices):
        raise InputError(
            f"The launcher started {launched[0]} × {launched[1]} processes, but the trainer asks for {nodes} nodes × "
            f"{devices} devices. Leave trainer.devices and trainer.num_nodes unset."
        )


def _launched() -> tuple[int, int] | None:
    """The nodes and the processes on each, if torchrun or srun started them."""
    if TorchElasticEnvironment.detect():
        each = int(os.environ["LOCAL_WORLD_SIZE"])
        return int(os.environ["WORLD_SIZE"]) // each, each
    if SLURMEnvironment.detect() and (tasks := int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))) > 1:
        nodes = int(os.environ["SLURM_STEP_NUM_NODES"])
        return nodes, tasks // nodes
    return None


class SyncBatchNorm(LayerSync):
    """Converts with timm. PyTorch's conversion drops the activation that EfficientNet and others keep in the norm."""

    def apply(self, model: nn.Module) -> nn.Module:
        return convert_sync_batchnorm(model)

    def revert(self, model: nn.Module) -> nn.Module:
        return model  # it synchronises only in training
