"""The settings of fit, which study and sweep check too."""

from pathlib import Path

from lightning.pytorch.cli import LightningArgumentParser

from depth360.engine.command import Command
from depth360.engine.fine_tuning import with_imported_model


class Training(Command):
    name = "fit"

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(with_imported_model(arguments))

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        super().add_arguments_to_parser(parser)
        parser.add_argument("--run_dir", type=Path | None, help="The run folder. By default a new one under runs/.")
        parser.add_argument("--init_from", type=Path | None, help="Fine-tune: start from this checkpoint's weights.")
        parser.add_argument("--accept_edits", action="store_true", help="Continue although your classes were edited.")
