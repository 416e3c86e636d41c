"""The import command."""

import shlex
from typing import TYPE_CHECKING

from depth360.commands.options import OptionParser, user_path

if TYPE_CHECKING:
    from depth360.networks.released import Released


class Import:
    """Turn a released OmniFusion, UniFuse, HoHoNet or PanoFormer file into a checkpoint. No code in the file is run."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("import", self.__doc__)
        parser.add_argument("source", type=user_path, metavar="SOURCE", help="The authors' .pth file.")
        parser.add_argument("--out", type=user_path, required=True, metavar="FILE.ckpt", help="The file to write.")
        parser.add_argument(
            "--dataset", help="What it was trained on, such as stanford2d3d or matterport3d. Few files say so."
        )
        parser.add_argument("--confidence", action="store_true", help="OmniFusion: merge with its confidence head.")
        self.options = options = parser.parse_args(arguments)
        if options.out.suffix.lower() != ".ckpt":
            parser.error(f"--out is {options.out}; give a file name that ends in .ckpt.")
        if options.out.resolve() == options.source.resolve():
            parser.error(f"--out would replace {options.source} itself. Give another name.")

    def run(self) -> None:
        from depth360.networks.released import read_released

        options = self.options
        released = read_released(options.source, options.dataset, {"confidence": True} if options.confidence else {})

        from depth360.engine.importing import write_imported  # Lightning is slow to load, so a refusal comes first

        self._report(released, write_imported(released, options.source, options.out))

    def _report(self, released: Released, sha256: str) -> None:
        trained_on = f", trained on {released.dataset}" if released.dataset else ""
        print(f"{self.options.source}: {released.variant}, at {released.height}×{2 * released.height}{trained_on}")
        print(f"SHA-256: {sha256}")
        for reason in dict.fromkeys(released.unused.values()):
            print(f"Not used: {', '.join(key for key, why in released.unused.items() if why == reason)} ({reason})")
        if not released.unused:
            print("Every tensor is used.")
        for note in released.notes:
            print(f"note: {note}")
        print(f"Wrote {self.options.out}. To score it:")
        dataset = released.dataset if released.dataset in ("stanford2d3d", "matterport3d", "3d60") else "DATASET"
        checkpoint = shlex.quote(str(self.options.out))
        print(f"  depth360 test --ckpt_path {checkpoint} --config configs/data/{dataset}.yaml --data.root DATA")
