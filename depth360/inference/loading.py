"""Building a network from a checkpoint alone, without Lightning."""

import sys
from collections.abc import Collection
from pathlib import Path

import torch
from jsonargparse import ArgumentError, ArgumentParser

from depth360.errors import InputError
from depth360.inference.optimized import DepthModel, Precision, freeze
from depth360.networks.base import DepthNetwork
from depth360.runs.basis import WEIGHT_SOURCES
from depth360.runs.checkpoint import KEY, edited_since_training, load_weights, read_checkpoint, trusted_sections
from depth360.runs.config import flatten


def load(
    path: str | Path, device: str | torch.device = "cpu", trust: Collection[str] = (), precision: Precision = "32"
) -> DepthModel:
    """A checkpoint's network in its inference form: ``model(rgb)`` is the depth, best at ``model.height``.

    Args:
        path: A checkpoint that fit or import wrote.
        device: Where the model runs; ``auto`` is a CUDA GPU if there is one.
        trust: Class paths of your own that the checkpoint may import and build, such as ``["mine.Tiny"]``.
        precision: As in :func:`optimize`.
    """
    target = _device(device)
    with torch.inference_mode(False):
        network, height = load_network(path, trust)
        return DepthModel(freeze(network), height, precision).to(target)


def load_network(path: str | Path, trust: Collection[str] = ()) -> tuple[DepthNetwork, int]:
    """The network as it was trained, in evaluation mode, and the height that it was trained at."""
    path = Path(path).expanduser()
    checkpoint = read_checkpoint(path)
    named = [trust] if isinstance(trust, str) else trust
    [config] = trusted_sections(checkpoint, ["model.init_args.network"], path, named)
    for name in edited_since_training(checkpoint, config):
        print(f"note: {name} was edited since {path} was trained, so its depth may differ.", file=sys.stderr)
    arguments = {key: WEIGHT_SOURCES.get(key, value) for key, value in config.get("init_args", {}).items()}
    parser = ArgumentParser(exit_on_error=False)
    parser.add_argument("--network", type=DepthNetwork)
    try:
        settings = parser.parse_object({"network": config | {"init_args": arguments}})
    except ArgumentError as error:
        raise InputError(f"The network in {path} cannot be built here: {error}") from error
    with torch.random.fork_rng(devices=[]):  # initialisation must not move the caller's random numbers
        network = parser.instantiate(settings).network
    load_weights(network, checkpoint, path, "Use the release or the class that trained it.", "network.")
    return network.eval(), int(flatten(checkpoint[KEY]["config"]["data"])["height"])


def _device(name: str | torch.device) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.item()  # some devices, such as meta, hold no values
        return probe.device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"There is no device {name} here. Choose cpu, or a GPU such as cuda:0.") from error
