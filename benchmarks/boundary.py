"""The eight boundary numbers against the plain scikit-image and SciPy recipe, on one core."""

import cv2
import numpy as np
import torch

from benchmarks.timing import alternate
from depth360 import boundary_score
from depth360.data.rooms import Rooms
from tests.support.oracle_metrics import boundary_score as plain_boundary_score


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    rng = np.random.default_rng(0)
    for height in (256, 512, 1024):
        pairs = []
        for index in range(3):
            truth = Rooms("test", 3).read(index, height).depth
            noise = cv2.GaussianBlur(rng.normal(0, 0.3, truth.shape).astype(np.float32), (0, 0), 4)
            prediction = cv2.GaussianBlur(np.roll(truth, 1, 1), (0, 0), 1) + noise
            truth[: height // 8] = 0
            pairs.append((prediction, truth))
        compare(pairs)


def compare(pairs: list[tuple[np.ndarray, np.ndarray]]) -> None:
    gap = np.nanmax([abs(v - plain_boundary_score(*p)[k]) for p in pairs for k, v in boundary_score(*p).items()])
    seconds = alternate(
        {
            "plain": lambda: [plain_boundary_score(*pair) for pair in pairs],
            "ours": lambda: [boundary_score(*pair) for pair in pairs],
        }
    )
    plain, ours = (1000 * seconds[name] / len(pairs) for name in ("plain", "ours"))
    print(
        f"{pairs[0][0].shape}: plain {plain:.0f} ms, ours {ours:.1f} ms ({plain / ours:.1f}×), values within {gap:.0e}"
    )


if __name__ == "__main__":
    main()
