"""Opening a PyTorch file that someone else saved, without running anything in it."""

import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from depth360.errors import InputError
from depth360.networks.legacy_format import MAGIC, load_legacy
from depth360.runs.checkpoint import KEY

_WRAPPERS = ("state_dict", "model", "model_state_dict", "net", "network")
_PREFIX = re.compile(r"^(module\.|_orig_mod\.)+")  # from DataParallel and torch.compile
_ZIP = b"PK\x03\x04"
_START = 32  # bytes that tell the format


def read_entries(path: Path) -> tuple[dict[str, Any], list[str]]:
    """A file's state dict without prefixes, with the plain values around it; and the entries beside it with tensors."""
    content = _load(path)
    if isinstance(content, Mapping) and KEY in content:
        raise InputError(f"{path} is a depth360 checkpoint already. Use it as it is.")
    if isinstance(content, Mapping) and "param_groups" in content:
        raise InputError(f"{path} holds an optimiser's state, not weights. Give the model's file beside it.")
    around: dict[str, Any] = {}
    while isinstance(content, Mapping) and (inner := [k for k in _WRAPPERS if isinstance(content.get(k), Mapping)]):
        around |= {str(key): value for key, value in content.items() if key != inner[0]}
        content = content[inner[0]]
    if not isinstance(content, Mapping) or not any(isinstance(value, Tensor) for value in content.values()):
        raise InputError(f"{path} is unsupported: it holds no state dict. Save one with torch.save(net.state_dict()).")
    entries = {_PREFIX.sub("", str(key)): value for key, value in content.items()}
    if len(entries) < len(content):
        raise InputError(f"{path} holds some keys both with and without the prefix module. Save one network in it.")
    beside = [key for key, value in around.items() if _has_tensors(value)]
    return {key: value for key, value in around.items() if key not in beside} | entries, beside


def _load(path: Path) -> object:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the authors' .pth file itself.")
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"), torch.no_grad():
            start = file.read(_START)
            file.seek(0)
            is_legacy = MAGIC in start and not start.startswith(_ZIP)
            return load_legacy(file) if is_legacy else torch.load(file, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise InputError(f"You may not read {path}. Change its permissions.") from error
    except Exception as error:  # the zip reader and the restricted unpickler raise many kinds
        raise InputError(f"{path} {_fault(path, error)}") from error


def _fault(path: Path, error: Exception) -> str:
    """Why the file did not open, and the remedy."""
    with path.open("rb") as file:
        start = file.read(_START)
    if start and not start.startswith(_ZIP) and MAGIC not in start:
        return "is unsupported: it is not a PyTorch file. A download may have saved a web page; fetch the .pth again."
    if start.startswith(_ZIP) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if not any(name.endswith("/data.pkl") for name in archive.namelist()):
                return "is a zip archive, not a PyTorch file. Unpack it, and give the .pth file inside."
    if found := re.search(r"GLOBAL (\S+)|TorchScript", str(error)):
        return (
            f"is unsupported: it holds more than tensors and plain values ({found[1] or found[0]}), and opening that "
            "could run code. If you trust it, load it yourself and save its state dict alone."
        )
    return "is truncated or damaged. Download it again."


def _has_tensors(value: object) -> bool:
    if isinstance(value, Mapping):
        value = list(value.values())
    return any(map(_has_tensors, value)) if isinstance(value, list | tuple) else isinstance(value, Tensor)
