"""Trainer settings that follow from the machine and from how the job was launched."""

import os
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.plugins import LayerSync
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from timm.layers import convert_sync_batchnorm
from torch import nn

from depth360.errors import InputError
from depth360.machine import srun_tasks
from depth360.runs.cost import device_name


def on_cuda(accelerator: Any) -> bool:
    return accelerator in ("auto", "gpu", "cuda") and torch.cuda.is_available()


def training_precision(accelerator: Any) -> str:
    """bfloat16 where the GPU has it: unlike float16 it needs no loss scaling and cannot overflow."""
    return (
        "bf16-mixed" if on_cuda(accelerator) and torch.cuda.is_bf16_supported(including_emulation=False) else "32-true"
    )


def fit_to_machine(settings: dict[str, Any], plugins: list[Any]) -> dict[str, Any]:
    """The Trainer arguments to use in place of those in ``settings``, with ours added to the user's ``plugins``."""
    cuda = on_cuda(settings["accelerator"])
    plugins = list(plugins)
    changes: dict[str, Any] = {"plugins": plugins, "sync_batchnorm": False}
    if settings["accelerator"] == "auto" and not cuda:
        changes["accelerator"] = "cpu"
    if cuda and settings["benchmark"] is None:
        changes["benchmark"] = not settings["deterministic"]
    if cuda and settings["sync_batchnorm"]:  # it has no CPU form, and Lightning applies it under DDP only
        plugins.append(SyncBatchNorm())

    launched = _launched()
    if launched and cuda and torch.cuda.device_count() < launched[1]:
        raise InputError(
            f"{launched[1]} processes were started on this machine, but each sees {torch.cuda.device_count()} of its "
            f"GPUs. Under SLURM, ask for --gpus-per-node={launched[1]} in place of --gpus-per-task."
        )
    if launched and settings["devices"] in (1, "1", "auto", -1, "-1") and settings["num_nodes"] in (1, launched[0]):
        changes["num_nodes"], changes["devices"] = launched
    if "SLURM_NTASKS" in os.environ and not TorchElasticEnvironment.detect():
        # Without several tasks, Lightning's own choice would wait for processes that nobody starts.
        plugins.insert(0, SrunStep() if launched else LightningEnvironment())
    return changes


def check_launch(nodes: int, devices: int) -> None:
    """Refuse a Trainer that would wait for processes that were not started, or leave started ones out."""
    if (launched := _launched()) and launched != (nodes, devices):
        raise InputError(
            f"The launcher started {launched[0]} × {launched[1]} processes, but the trainer asks for {nodes} nodes × "
            f"{devices} devices. Leave trainer.devices and trainer.num_nodes unset."
        )


def describe_device(trainer: Trainer, asked_for: Any) -> str:
    """The device in use, and why it is no GPU if the machine has one that cannot be used."""
    device = trainer.strategy.root_device
    name = f"{'GPU' if device.type == 'cuda' else device.type.upper()} ({device_name(device)})"
    if asked_for == "auto" and device.type == "cpu" and torch.cuda.device_count():
        name += f". The GPU is NOT used: this PyTorch needs a driver for CUDA {torch.version.cuda}"
    return name


def _launched() -> tuple[int, int] | None:
    """The nodes and the processes on each, if torchrun or srun started them."""
    if TorchElasticEnvironment.detect():
        each = int(os.environ["LOCAL_WORLD_SIZE"])
        return int(os.environ["WORLD_SIZE"]) // each, each
    if (tasks := srun_tasks()) == 1:
        return None
    nodes = int(os.environ["SLURM_STEP_NUM_NODES"])
    if tasks % nodes or "," in os.environ.get("SLURM_STEP_TASKS_PER_NODE", ""):
        raise InputError(f"srun spread {tasks} tasks unevenly over {nodes} nodes. Give it --ntasks-per-node.")
    return nodes, tasks // nodes


class SrunStep(SLURMEnvironment):
    """Goes by the step that srun started. Lightning goes by the whole job, and insists on --ntasks-per-node."""

    def __init__(self) -> None:
        self.auto_requeue = False  # Lightning's requeueing would save mid-step
        self.requeue_signal = None

    def world_size(self) -> int:
        return srun_tasks()

    def validate_settings(self, num_devices: int, num_nodes: int) -> None:
        """:func:`check_launch` has done so."""

    @property
    def main_address(self) -> str:
        if nodes := os.environ.get("SLURM_STEP_NODELIST"):
            os.environ.setdefault("MASTER_ADDR", self.resolve_root_node_address(nodes))
        return super().main_address


class SyncBatchNorm(LayerSync):
    """Converts with timm. PyTorch's conversion drops the activation that EfficientNet and others keep in the norm."""

    def apply(self, model: nn.Module) -> nn.Module:
        return convert_sync_batchnorm(model)

    def revert(self, model: nn.Module) -> nn.Module:
        return model  # it synchronises only in training
