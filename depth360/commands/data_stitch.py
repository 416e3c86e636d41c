"""The data stitch command."""

import shlex

from depth360.commands.options import OptionParser, user_path
from depth360.data.layouts.matterport3d import MODES
from depth360.errors import InputError, Interrupted, some
from depth360.machine import available_cpus

_MOST_DEFAULT_WORKERS = 16


class DataStitch:
    """Stitch Matterport3D's official download into panoramas. Run it again to continue where it stopped."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("data stitch", self.__doc__)
        add = parser.add_argument
        add("--root", type=user_path, required=True, help="The download, its folder of houses, or one house.")
        add("--out", type=user_path, required=True, help="The folder for the panoramas; later your --data.root.")
        add(
            "--mode",
            choices=MODES,
            default="unifuse",
            help="unifuse repeats the errors in the benchmark's depth, for comparing with papers; "
            "exact is geometrically right (default: %(default)s).",
        )
        add(
            "--workers",
            type=int,
            default=min(available_cpus(), _MOST_DEFAULT_WORKERS),
            help="Panoramas to stitch at once (default: %(default)s).",
        )
        self.options = parser.parse_args(arguments)
        if self.options.workers < 1:
            parser.error("--workers must be 1 or more.")

    def run(self) -> None:
        from depth360.data.layouts.matterport3d import HOUSES
        from depth360.data.stitching.download import find_houses
        from depth360.data.stitching.job import StitchJob

        options = self.options
        houses = find_houses(options.root)
        if unofficial := [house.name for house in houses if house.name not in HOUSES]:
            print(f"note: No official split has a house named {some(unofficial)}. A house is named after its folder.")
        try:
            tally = StitchJob(houses, options.out, options.mode).run(options.workers)
        except KeyboardInterrupt:
            raise Interrupted("Interrupted. Run the same command to continue.") from None
        print(f"{options.out} ({options.mode}): {tally.stitched} stitched, {tally.already_done} already there.")
        if tally.incomplete:
            raise InputError(
                f"Incomplete houses: {some(tally.incomplete)}. Viewpoints not stitched: {tally.failed}. "
                "Replace the files named above, and run the same command to add them."
            )
        print(
            "Check the panoramas with: "
            f"depth360 data check --config configs/data/matterport3d.yaml --data.root {shlex.quote(str(options.out))}"
        )
