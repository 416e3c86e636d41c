"""What data stitch costs and how right it is, on generated rooms in the download's format and at its size."""

import tempfile
from pathlib import Path

from benchmarks.timing import call, in_fresh_process

_MODES = ("unifuse", "exact")
_VIEWPOINTS = [f"{index:032x}" for index in range(4)]
_HOUSE_COUNTS = (1, 5, 25)


def write_download(house: Path) -> None:
    """One zipped house, and the true depth of its rooms beside it."""
    import numpy as np

    from tests.support.matterport import Room, pack, write_house

    rooms = {viewpoint: Room(index, shrink=1, detail=2048) for index, viewpoint in enumerate(_VIEWPOINTS)}
    write_house(house, rooms)
    pack(house)
    np.save(house.parent / "truth.npy", [room.true_depth(1024) for room in rooms.values()])


def absrel(panoramas: Path, truths: Path) -> list[float]:
    """Each panorama's AbsRel over its valid pixels."""
    import numpy as np
    from PIL import Image

    errors = []
    for viewpoint, truth in zip(_VIEWPOINTS, np.load(truths), strict=True):
        depth = np.asarray(Image.open(panoramas / f"{viewpoint}.png")) / 4000
        errors.append(float(np.abs(depth / truth - 1)[depth > 0].mean()))
    return errors


def copy_houses(house: Path, root: Path, count: int) -> None:
    for index in range(count):
        copy = root / f"house{index}"
        copy.mkdir(parents=True)
        for archive in house.iterdir():
            (copy / archive.name).hardlink_to(archive)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        in_fresh_process(write_download, scratch / "house")
        for count in _HOUSE_COUNTS:
            copy_houses(scratch / "house", scratch / str(count), count)
            for mode in _MODES:
                options = f"--root={scratch}/{count}", f"--out={scratch}/{mode}{count}", f"--mode={mode}"
                done = call("data", "stitch", *options, "--workers=2")
                seconds = done.cpu_seconds / (count * len(_VIEWPOINTS))
                print(f"{mode}, {count} houses, 2 workers: {seconds:.2f} CPU seconds a panorama, {done.peak_mb:.0f} MB")
        for mode in _MODES:
            errors = in_fresh_process(absrel, scratch / f"{mode}1/house0/pano_depth", scratch / "truth.npy")
            print(f"{mode}: AbsRel from {min(errors):.4f} to {max(errors):.4f}")


if __name__ == "__main__":
    main()
