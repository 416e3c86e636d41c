"""PyTorch's file format before 1.6, which ``torch.load`` opens only if it may also run the code in a file.

It is five pickles: a magic number, a version, the machine, the content, and the order of the content's storages. Each
storage follows as an 8-byte count of its elements and their bytes.
"""

import io
import pickle
from collections import OrderedDict
from typing import IO, Any, NamedTuple

import torch
from torch import Tensor

MAGIC = bytes.fromhex("8a0a6cfc9c46f9206aa85019")  # the magic number, as it is pickled
_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ShortStorage": torch.int16,
    "CharStorage": torch.int8,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


class _View(NamedTuple):
    """Stands for a tensor until its storage has been read."""

    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    """Builds containers, plain values and views. It imports nothing, and refuses any other name."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="utf-8")
        self.dtypes: dict[str, torch.dtype] = {}  # by storage

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor" | "_rebuild_tensor_v2":
                return lambda storage, offset, shape, strides, *_: _View(storage, offset, shape, strides)
            case "torch._utils", "_rebuild_parameter":
                return lambda view, *_: view
            case "torch" | "torch.cuda", _ if name in _DTYPES:
                return _DTYPES[name]
        raise pickle.UnpicklingError(f"Unsupported GLOBAL {module}.{name}")  # in the words of torch.load

    def persistent_load(self, saved: Any) -> str:
        match saved:
            case "storage", torch.dtype() as dtype, str(storage), _device, _count, None:
                self.dtypes[storage] = dtype
                return storage
        raise pickle.UnpicklingError("an unknown kind of storage")


def load_legacy(file: IO[bytes]) -> object:
    """The content of such a file, with its tensors on the CPU. A damaged one may raise any exception."""
    for _ in range(3):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    content = unpickler.load()
    storages = {name: _read_storage(file, unpickler.dtypes[name]) for name in _Unpickler(file).load()}
    return _with_tensors(content, storages)


def _read_storage(file: IO[bytes], dtype: torch.dtype) -> Tensor:
    header = file.read(8)
    size = int.from_bytes(header, "little") * dtype.itemsize
    start = file.tell()
    if len(header) < 8 or start + size > file.seek(0, io.SEEK_END):
        raise EOFError("a storage is cut short")
    file.seek(start)
    return torch.frombuffer(bytearray(file.read(size)), dtype=dtype) if size else torch.empty(0, dtype=dtype)


def _with_tensors(value: object, storages: dict[str, Tensor]) -> object:
    if isinstance(value, _View):
        return storages[value.storage].as_strided(value.shape, value.strides, value.offset)
    if isinstance(value, dict):
        return {key: _with_tensors(item, storages) for key, item in dict.items(value)}
    if isinstance(value, list | tuple):
        return type(value)(_with_tensors(item, storages) for item in value)
    return value
