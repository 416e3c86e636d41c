"""Reading typed values from a mapping in a YAML file, with messages that name their place."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from depth360.errors import InputError, check_choice, check_keys


class Entries:
    """One mapping, such as ``tables.main``. A key that is absent or empty has its default."""

    def __init__(self, place: str, content: Any, known: Collection[str]) -> None:
        content = {} if content is None else content
        check_keys(place or "The file", content, known)
        self.place = place
        self._content = {key: value for key, value in content.items() if value is not None}

    def __contains__(self, key: str) -> bool:
        return key in self._content

    def get(self, key: str, default: Any = None) -> Any:
        return self._content.get(key, default)

    def at(self, key: str) -> str:
        return f"{self.place}.{key}".lstrip(".")

    def wrong(self, key: str, remedy: str) -> InputError:
        found = repr(self._content[key]) if key in self else "missing"
        is_quoted = re.fullmatch(r"'([\d.]+|true|false)'", found)
        return InputError(f"{self.at(key)} is {found}; give {remedy}{', without quotes' * bool(is_quoted)}.")

    def text(self, key: str, default: str = "") -> str:
        return as_text(self.at(key), self._content[key]) if key in self else default

    def choice(self, key: str, choices: Collection[str], default: str) -> str:
        check_choice(self.at(key), value := self.get(key, default), list(choices))
        return value

    def flag(self, key: str, default: bool) -> bool:
        if not isinstance(value := self.get(key, default), bool):
            raise self.wrong(key, "true or false")
        return value

    def whole(self, key: str, default: int, least: int, most: int) -> int:
        if type(value := self.get(key, default)) is not int or not least <= value <= most:
            raise self.wrong(key, f"a whole number from {least} to {most}")
        return value

    def number(self, key: str, default: float, least: float, most: float) -> float:
        if not is_number(value := self.get(key, default)) or not least <= value <= most:
            raise self.wrong(key, f"a number from {least:g} to {most:g}")
        return value

    def texts(self, key: str, default: Collection[str] = ()) -> list[str]:
        return as_texts(self.at(key), self._content[key]) if key in self else list(default)

    def named(self, key: str) -> dict[str, Any]:
        """A mapping whose keys are the user's names."""
        if not isinstance(mapping := self.get(key, {}), dict):
            raise self.wrong(key, "a mapping, with one line of NAME: VALUE for each")
        return {as_text(f"A name under {self.at(key)}", name): value for name, value in mapping.items()}


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def as_text(place: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{place} reads as {value!r}, not as text. Write it in quotes.")
    return value


def as_texts(place: str, value: Any) -> list[str]:
    """One text, or a list of different ones."""
    texts = [as_text(f"An entry of {place}", one) for one in (value if isinstance(value, list) else [value])]
    if not texts or len(set(texts)) < len(texts):
        raise InputError(f"{place} is {value!r}; list at least one entry, and each once.")
    return texts


@contextmanager
def within(place: object) -> Iterator[None]:
    """Put a place before the message of any mistake."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
