"""Reading the checkpoints that the baselines' authors released, as weights for our networks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from depth360.errors import InputError, check_choice, some
from depth360.networks import NETWORKS
from depth360.networks.base import DepthNetwork
from depth360.networks.foreign_files import read_entries
from depth360.networks.reader import AuthorsEvaluation, Reader


@dataclass(frozen=True)
class Released:
    """An author's checkpoint in our terms.

    Attributes:
        variant: The published name with what sets this file apart, such as ``OmniFusion, patches of 256``.
        name: Our network's key in ``NETWORKS``, and the name of its config in ``configs/model/``.
        arguments: Those of its constructor, as plain values.
        state_dict: Its weights, one for one.
        unused: The file's tensors that it does not need, each with the reason.
        height: The panoramas' height in training.
        dataset: The training set, if the file or the caller names it.
        evaluations: How the authors prepare and score each dataset that they score such weights on.
        notes: What the user should know about this file.
    """

    variant: str
    name: str
    arguments: dict[str, Any]
    state_dict: dict[str, Tensor]
    unused: dict[str, str]
    height: int
    dataset: str | None
    evaluations: dict[str, AuthorsEvaluation]
    notes: list[str]

    def network(self) -> DepthNetwork:
        """The network with these weights, in evaluation mode."""
        network = _build(self.name, self.arguments)
        network.load_state_dict(self.state_dict)
        return network.eval()


def read_released(path: str | Path, dataset: str | None = None, changes: Mapping[str, Any] | None = None) -> Released:
    """Read a released file of any family that has a reader. No code in it is run.

    Args:
        path: The authors' file, in either of PyTorch's formats.
        dataset: Its training set, which most files do not name. It selects any arguments that those weights need.
        changes: Constructor arguments to set, such as ``{"confidence": True}`` for OmniFusion.

    Raises:
        InputError: If the file is unknown, truncated or unsupported, or any weight is missing or misshapen.
    """
    path = Path(path).expanduser()
    entries, beside = read_entries(path)
    name, reader = _find_reader(path, entries)
    try:
        variant = reader.variant()
    except (IndexError, RuntimeError, ZeroDivisionError) as error:  # from a tensor with too few axes, or none along one
        raise _misshapen(reader) from error
    arguments = dict(variant.arguments)
    if dataset is not None:
        if variant.dataset not in (None, dataset):
            raise InputError(f"{path} says that it was trained on {variant.dataset}, not {dataset}. Name no dataset.")
        check_choice(f"The dataset of {variant.name}", dataset, variant.evaluations)
    dataset = dataset or variant.dataset
    if dataset and dataset in variant.evaluations:
        arguments |= variant.evaluations[dataset].arguments
    if unknown := [key for key in changes or {} if key not in signature(_network_class(name)).parameters]:
        raise InputError(f"{path} holds {variant.name}, which has no option {unknown[0]}. Leave it out.")
    arguments |= changes or {}

    network = _build(name, arguments)
    network.check_height(variant.height)
    state = {key: _converted(reader, key, like) for key, like in network.state_dict().items()}
    return Released(
        variant=variant.name,
        name=name,
        arguments=arguments,
        state_dict=state,
        unused=_unused(reader) | dict.fromkeys(beside, "beside the network's state dict"),
        height=variant.height,
        dataset=dataset,
        evaluations=dict(variant.evaluations),
        notes=reader.notes,
    )


def readers() -> dict[str, type[Reader]]:
    """The reader of each registered network that has one."""
    having = (name for name in NETWORKS if (Path(__file__).parent / name / "released.py").is_file())
    return {name: import_module(f"depth360.networks.{name}.released").READER for name in having}


def _find_reader(path: Path, entries: dict[str, Any]) -> tuple[str, Reader]:
    for name, reader in readers().items():
        if any(re.fullmatch(reader.mark, key) for key in entries):
            return name, reader(path, entries)
    keys = [key for key, value in entries.items() if isinstance(value, Tensor)]
    families = ", ".join(reader.family for reader in readers().values())
    raise InputError(f"{path} holds an unknown network, with keys {some(keys, 3)}. Give a file of one of: {families}.")


def _network_class(name: str) -> type[DepthNetwork]:
    return getattr(import_module(f"depth360.networks.{name}"), NETWORKS[name])


def _build(name: str, arguments: Mapping[str, Any]) -> DepthNetwork:
    with torch.random.fork_rng(devices=[]):  # initialisation must not move the caller's random numbers
        return _network_class(name)(**arguments)


def _converted(reader: Reader, key: str, like: Tensor) -> Tensor:
    try:
        value = reader.weight(key, like)
    except (IndexError, RuntimeError) as error:  # from rearranging a tensor of another shape
        raise _misshapen(reader) from error
    if value.shape != like.shape:
        raise _misshapen(reader)
    return like.copy_(value.detach())


def _misshapen(reader: Reader) -> InputError:
    key = reader.taken[-1]
    return reader.unsupported(f"the shape {tuple(reader.entries[key].shape)} of {key} does not fit the network")


def _unused(reader: Reader) -> dict[str, str]:
    taken = set(reader.taken)
    left = [key for key, value in reader.entries.items() if isinstance(value, Tensor) and key not in taken]
    reasons = {key: next((why for rule, why in reader.spare.items() if re.fullmatch(rule, key)), "") for key in left}
    if unknown := [key for key, reason in reasons.items() if not reason]:
        raise reader.unsupported(f"the network has no place for {some(unknown, 3)}")
    return reasons
