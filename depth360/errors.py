"""The error for mistakes that a user can mend."""

from collections.abc import Collection


class InputError(ValueError):
    """Bad settings or data. The message names the cause and the remedy; the command line prints it alone."""


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a ``value`` of the argument ``name`` that is not among ``choices``."""
    if value not in choices:
        raise InputError(f"{name} is {value!r}; choose one of {', '.join(map(str, choices))}.")
