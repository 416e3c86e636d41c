"""Reading checkpoints without running anything that they hold or name."""

import re
import shlex
from collections.abc import Collection, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from depth360.errors import InputError
from depth360.runs.basis import Basis
from depth360.runs.config import Config, class_paths
from depth360.runs.migrations import migrate
from depth360.storage import file_sha256

# The entry for "format_version", "config", "datasets", "pictures", "code", "init_from" and "best". In place of the
# last, an imported checkpoint has "source", the file that it came from, and "authors", how they score each dataset.
KEY = "depth360"

_OWN_CLASS = re.compile(
    r"(depth360|torch\.optim|lightning\.pytorch\.cli(?=\.ReduceLROnPlateau$))(\.[a-z]\w*)*\.[A-Z]\w*"
)
# The parser would take a bare string here as a class, a function or a file to load.
_CLASS_ARGUMENTS = ("network", "loss", "optimizer", "lr_scheduler", "layout")
_REMEDY = "Use one that fit wrote, or turn an author's released file into one with `depth360 import`."


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Load tensors and plain values from a checkpoint of this project."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint {path}. A run keeps its own in checkpoints/best.ckpt.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except Exception as error:  # the zip reader and the restricted unpickler raise many kinds
        raise InputError(f"{path} is damaged, or holds more than tensors and plain values. {_REMEDY}") from error
    record = checkpoint.get(KEY) if isinstance(checkpoint, dict) else None
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise InputError(f"{path} is not a depth360 checkpoint. {_REMEDY}")
    return checkpoint | {KEY: migrate(record, "checkpoint", path)}


def describe_checkpoint(checkpoint: dict[str, Any], path: Path) -> Config:
    """What a result or a fine-tuned run records about the weights it used."""
    origin = checkpoint[KEY]["init_from"]
    source = checkpoint[KEY].get("source")
    return {
        "file": path.name,
        "sha256": file_sha256(path),
        "epoch": checkpoint["epoch"],
        "step": checkpoint["global_step"],
        "trained_on": checkpoint[KEY]["datasets"]["train"],
        "pictures_known": checkpoint[KEY]["pictures"] is not None
        and (not origin or origin.get("pictures_known", False)),
        "fine_tuned_from": origin and {key: value for key, value in origin.items() if key != "path"},
        **({"imported_from": {key: source[key] for key in ("file", "sha256", "variant")}} if source else {}),
    }


def why_pictures_are_unknown(described: Config) -> str:
    """The note for a checkpoint, as :func:`describe_checkpoint` gives it, that cannot be checked for overlap."""
    while described["fine_tuned_from"]:
        described = described["fine_tuned_from"]
    if "imported_from" in described:
        return "The authors' file does not tell which pictures it was trained on, so overlap with those is not checked."
    return "These weights, or those they were tuned from, are too old to tell which pictures they were trained on."


def edited_since_training(checkpoint: dict[str, Any], section: Config) -> list[str]:
    """The user's classes in a section of the checkpoint's config that are no longer what they were in training."""
    used = set(class_paths(section))
    return Basis(code={name: code for name, code in checkpoint[KEY]["code"].items() if name in used}).edited_classes()


def load_weights(module: torch.nn.Module, checkpoint: dict[str, Any], path: Path, remedy: str, part: str = "") -> None:
    """Give ``module`` the checkpoint's weights whose names start with ``part``. They must match its own one for one."""
    weights = checkpoint["state_dict"]
    try:
        module.load_state_dict({k.removeprefix(part): weights[k] for k in weights if k.startswith(part)})
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:300]
        raise InputError(f"The weights in {path} do not fit the model ({cause}). {remedy}") from error


def trusted_sections(
    checkpoint: dict[str, Any], sections: Sequence[str], path: Path, named: Collection[str] = ()
) -> list[Config]:
    """Classes with their arguments from a checkpoint's config, once they are known to build nothing foreign.

    Args:
        checkpoint: From :func:`read_checkpoint`.
        sections: Their dotted places in the config, such as ``data``.
        path: The checkpoint's file, for messages.
        named: Class paths that the user has named, and so allows beside this project's.
    """

    def refuse(what: str) -> InputError:
        return InputError(f"{path} has a malformed config ({what}). Use a checkpoint that fit wrote.")

    def check(value: Any, is_class: bool) -> None:
        if is_class or (isinstance(value, dict) and "class_path" in value):
            if not isinstance(value, dict) or not {"class_path"} <= value.keys() <= {"class_path", "init_args"}:
                raise refuse(f"{value!r} is not a class with its arguments")
            if (name := str(value["class_path"])) not in named and not _is_own_class(name):
                foreign.append(name)
            if not isinstance(arguments := value.get("init_args", {}), dict):
                raise refuse("init_args is not a mapping")
            if name.endswith("MixtureDataModule"):
                value = check_mixture(arguments)
        if isinstance(value, dict):
            for key, item in value.items():
                if not str(key).isidentifier():
                    raise refuse(f"the key {key!r}")
                if key == "augmentation" and isinstance(item, str):
                    raise refuse(f"the augmentation {item!r}")
                if key == "metrics" and item is not None:
                    for metric in item if isinstance(item, list) else [item]:
                        check(metric, True)
                else:
                    check(item, key in _CLASS_ARGUMENTS and item not in (None, "adam", "muon"))
        elif isinstance(value, list | tuple):
            for item in value:
                check(item, False)
        elif isinstance(value, str) and ("${" in value or "class_path" in value):
            raise refuse(f"the text {value!r}")

    def check_mixture(arguments: Config) -> Config:
        """Check its datasets as classes, and return its other arguments."""
        named = {key: arguments.get(key) or {} for key in ("datasets", "weights")}
        for key, items in named.items():
            if not isinstance(items, dict) or not all(re.fullmatch(r"\w+", str(name)) for name in items):
                raise refuse(f"the {key} {items!r}")
            for item in items.values():
                check(item, key == "datasets")
        return {key: value for key, value in arguments.items() if key not in named}

    foreign: list[str] = []
    values = []
    for section in sections:
        value: Any = checkpoint[KEY].get("config")
        for key in section.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        check(value, True)
        values.append(value)
    if foreign:
        flags = shlex.join(word for name in dict.fromkeys(foreign) for word in ("--trust", name))
        raise InputError(
            f"{path} asks for classes that are not part of depth360, and building them runs their code. If you trust "
            f"them, add {flags} (in Python: trust={foreign!r})."
        )
    return values


def _is_own_class(name: str) -> bool:
    if not _OWN_CLASS.fullmatch(name):
        return False
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute, None)
    except ImportError:
        return False
    return isinstance(found, type) and bool(_OWN_CLASS.fullmatch(f"{found.__module__}.{found.__name__}"))
