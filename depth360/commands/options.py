"""Options of the commands that do not need Lightning's parser."""

import argparse
from pathlib import Path
from typing import NoReturn

from depth360.errors import InputError
from depth360.runs.config import class_paths, find_config, split_names
from depth360.runs.layers import read_layers


class OptionParser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str | None, epilog: str | None = None) -> None:
        super().__init__(f"depth360 {command}", description=description, epilog=epilog, allow_abbrev=False)

    def add_checkpoint_options(self) -> None:
        """Add --ckpt_path, and the options that :func:`trusted_classes` reads."""
        self.add_argument("--ckpt_path", type=user_path, required=True, help="A checkpoint that fit or import wrote.")
        self.add_argument(
            "--trust", action="append", default=[], metavar="CLASS", help="Let it build this network of your own."
        )
        self.add_argument("--config", action="append", default=[], help="The same for the classes in this config.")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}\nSee `{self.prog} --help`.")


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def trusted_classes(options: argparse.Namespace) -> set[str]:
    configs = [read_layers(find_config(config)) for config in options.config]
    return {*class_paths(configs), *split_names(options.trust)}
