"""Errors that the command line prints without a traceback."""

from collections.abc import Collection, Sequence
from importlib.util import find_spec


class InputError(ValueError):
    """Bad settings or data. The message names the cause and the remedy; the command line prints it alone."""


class JobsFailedError(RuntimeError):
    """Some jobs of a study or sweep failed; the others ran."""


class Interrupted(BaseException):
    """The user pressed Ctrl-C; the message says how to go on. Lightning turns a KeyboardInterrupt into status 1."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a ``value`` of the argument ``name`` that is not among ``choices``."""
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(map(str, choices))}.")


def check_keys(place: str, mapping: object, known: Collection[str], required: Collection[str] = ()) -> None:
    """Refuse anything but a mapping with all the ``required`` keys and only ``known`` ones."""
    if not isinstance(mapping, dict):
        raise InputError(f"{place} must be a mapping with keys from {', '.join(known)}.")
    if unknown := [str(key) for key in mapping if key not in known]:
        raise InputError(f"{place} has the unsupported key {unknown[0]}. Use only {', '.join(known)}.")
    if missing := [key for key in required if key not in mapping]:
        raise InputError(f"{place} needs {' and '.join(missing)}.")


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on without the modules of an optional extra."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(f'This needs {", ".join(missing)}. In a clone of depth360, run: pip install ".[{extra}]"')


def some(names: Sequence[str], most: int = 20) -> str:
    """The first few names, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
