"""Stitching whole houses in parallel, so that a killed job can be continued."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import cv2
from tqdm import tqdm

from depth360.data.layouts.matterport3d import Mode
from depth360.data.stitching.download import House
from depth360.data.stitching.record import COLOR_FOLDER, DEPTH_FOLDER, record_mode, refuse_other_stitching
from depth360.data.stitching.viewpoints import ViewpointError, Viewpoints
from depth360.errors import InputError
from depth360.storage import hold, replacing

HEIGHT = 1024
_JPEG_QUALITY = 95


@dataclass
class Tally:
    """Numbers of viewpoints, and the names of the houses that are not complete."""

    stitched: int = 0
    already_done: int = 0
    failed: int = 0
    incomplete: list[str] = field(default_factory=list)


class StitchJob:
    """Writes ``out/HOUSE/pano_skybox_color/ID.jpg`` and ``out/HOUSE/pano_depth/ID.png``.

    One house is open at a time, and its faults are printed as it ends, so memory does not grow with the download.
    """

    def __init__(self, houses: Sequence[House], out: Path, mode: Mode) -> None:
        self.houses = houses
        self.out = out
        self.mode = mode
        self.tally = Tally()

    def run(self, workers: int) -> Tally:
        """Stitch what is not yet there, in ``workers`` threads: the decoders and NumPy release the interpreter."""
        refuse_other_stitching(self.out, self.mode)  # before the lock, which is a file in a folder that may not be ours
        with ExitStack() as stack:
            if not stack.enter_context(hold(self.out)):
                raise InputError(f"Another job is writing in {self.out}. Wait for it, or choose another --out.")
            refuse_other_stitching(self.out, self.mode)
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(0)
            total = sum(map(self._count_pending, tqdm(self.houses, "Listing", unit="house", delay=0.5, leave=False)))
            progress = stack.enter_context(tqdm(desc="Stitching", total=total, unit="panorama", delay=0.5, smoothing=0))
            for house in self.houses:
                progress.set_postfix_str(house.name, refresh=False)
                with ExitStack() as open_house:
                    viewpoints = Viewpoints(house, open_house)
                    pool = ThreadPoolExecutor(workers)
                    open_house.callback(pool.shutdown, cancel_futures=True)
                    self._stitch_house(house, viewpoints, pool, progress)
        return self.tally

    def _stitch_house(self, house: House, viewpoints: Viewpoints, pool: Executor, progress: tqdm) -> None:
        pending = self._pending(house, viewpoints)
        self.tally.already_done += len(viewpoints.ids) - len(pending)
        if pending:
            record_mode(self.out / house.name, self.mode)
        faults: dict[str, list[str]] = defaultdict(list)  # for each cause, the viewpoints that it stops
        tasks = {pool.submit(self._stitch_viewpoint, house, viewpoints, name): name for name in pending}
        for task in as_completed(tasks):
            causes = task.result()
            for cause in causes:
                faults[cause].append(tasks[task])
            self.tally.failed += bool(causes)
            self.tally.stitched += not causes
            progress.update()
        lines = [f"{cause} Not stitched: {', '.join(sorted(names))}" for cause, names in sorted(faults.items())]
        if not viewpoints.ids:
            lines.append(f"{viewpoints.no_pose} No viewpoint was found.")
        if lines:
            self.tally.incomplete.append(house.name)
            progress.write("\n".join(f"{house.name}: {line}" for line in lines), sys.stderr)

    def _stitch_viewpoint(self, house: House, viewpoints: Viewpoints, name: str) -> tuple[str, ...]:
        """Write one pair, or return why it cannot be stitched. A failure to write ends the job."""
        try:
            rgb, depth = viewpoints.stitch(name, self.mode, HEIGHT)
        except ViewpointError as error:
            return error.args
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
        png = cv2.imencode(".png", depth)[1]
        color_path, depth_path = self._paths(house, name)
        with replacing(color_path) as color_file:  # nested, so that neither appears until both are written
            color_file.write(jpeg.data)
            with replacing(depth_path) as depth_file:
                depth_file.write(png.data)
        return ()

    def _count_pending(self, house: House) -> int:
        with ExitStack() as stack:
            return len(self._pending(house, Viewpoints(house, stack)))

    def _pending(self, house: House, viewpoints: Viewpoints) -> list[str]:
        """A file gets its name only once it is whole, so a viewpoint is done if it has both."""
        return [name for name in viewpoints.ids if not all(path.is_file() for path in self._paths(house, name))]

    def _paths(self, house: House, name: str) -> tuple[Path, Path]:
        folder = self.out / house.name
        return folder / COLOR_FOLDER / f"{name}.jpg", folder / DEPTH_FOLDER / f"{name}.png"
