"""The argument parser, with this project's rules for layering configs and for errors."""

import operator
import os
import re
from pathlib import Path
from typing import Any, NoReturn

from jsonargparse import Namespace
from lightning.pytorch.cli import LightningArgumentParser
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from depth360.errors import InputError
from depth360.runs.renamed import advice_on_old_names


class Parser(LightningArgumentParser):
    def __init__(self, **kwargs: Any) -> None:
        OmegaConf.register_resolver("div", operator.floordiv, replace=True)
        kwargs.setdefault("parser_mode", "omegaconf+")
        super().__init__(**kwargs)

    def parse_args(self, *args: Any, **kwargs: Any) -> Any:
        try:
            config = super().parse_args(*args, **kwargs)
        except InputError as error:
            if advice := advice_on_old_names(f"{args} {kwargs} {error}"):
                raise InputError(f"{advice} Write the new name in your config or import.") from error
            raise
        except OmegaConfBaseException as error:
            cause = str(error).partition("\n")[0]
            self.error(f"{error.full_key}: {cause}. Write the whole path, as in ${{data.init_args.height}}.", error)
        for section in ("model", "data", "init_from"):
            if section in config:
                config[section] = _with_absolute_paths(config[section])
        return config

    def build(self, config: Namespace) -> Namespace:
        """Instantiate the config's classes, passing on the message of any that refuses its arguments."""
        try:
            return self.instantiate(config)
        except ValueError as error:
            cause: BaseException | None = error
            while cause and not isinstance(cause, InputError):
                cause = cause.__cause__
            if cause:
                raise cause from None
            if reasons := re.findall(r"^  - (?!Expected a )(.+)", str(error), re.MULTILINE):  # a union's, as text only
                raise InputError(" ".join(reasons)) from None
            raise

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        message = re.sub(r"\n *Known subclasses: .{400,}", "", message)  # so long a list would hide the cause
        raise InputError(f"{message}\nSee `{self.prog} --help`, or add --print_config to list every setting.") from ex


def _with_absolute_paths(value: Any) -> Any:
    """The stored config must mean the same from any folder."""
    if isinstance(value, Path):
        return Path(os.path.abspath(value.expanduser()))  # noqa: PTH100 (links stay as typed)
    if isinstance(value, Namespace | dict):
        for key, item in list(value.items()):
            value[key] = _with_absolute_paths(item)
    return value
