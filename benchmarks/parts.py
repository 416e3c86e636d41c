"""The transform, the projections, the losses and the metrics on one 512×1024 panorama. Memory bounds them all."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks.timing import alternate, memory_mb
from depth360 import ContourletTransform
from depth360.geometry.patch_layout import PatchLayout
from depth360.geometry.tangent import cut_patches, merge_patches
from depth360.metrics.protocol import PROTOCOLS, STANDARD
from depth360.metrics.scoring import image_metrics
from depth360.networks.contextfusion import ContextFusionOutput
from depth360.networks.contextfusion.loss import ContextFusionLoss
from depth360.networks.contourlet import ContourletOutput
from depth360.networks.contourlet.loss import ContourletLoss
from depth360.runs.cost import gflop
from tests.support import oracle


def growth_mb(job: Callable[[], object]) -> float:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = memory_mb("VmRSS")
    job()
    return memory_mb() - before


def main() -> None:
    rgb = torch.rand(1, 3, 512, 1024)
    transform = ContourletTransform()
    layout = PatchLayout(18, 80)
    rows = [3, 6, 6, 3]
    truth = 1 + rgb[:, :1]
    mask = rgb[:, 1:2] > 0.1
    patches = torch.rand(1, 18, 1, 256, 256)
    coefficients = transform(truth)
    depth, *scales = (torch.rand(1, 1, 512 >> k, 1024 >> k, requires_grad=True) for k in (0, 0, 1, 2, 3, 4))
    contourlet = ContourletOutput(depth, scales, None, depth, [], [])
    contextfusion = ContextFusionOutput(depth, [scales[0], depth], patches, None, {})

    def backward(loss: torch.nn.Module, output: object) -> None:
        torch.autograd.backward(list(loss(output, truth, mask).values()))

    jobs: dict[str, Callable[[], object]] = {
        "transform": lambda: transform(truth),
        "inverse transform": lambda: transform.inverse(*coefficients),
        "cut 18 patches": lambda: cut_patches(rgb, layout, 256),
        "merge 18 patches": lambda: merge_patches(patches, layout, 512, patches),
        "contourlet loss, with backward": partial(backward, ContourletLoss(), contourlet),
        "ContextFusion loss, with backward": partial(backward, ContextFusionLoss(), contextfusion),
        "metrics, standard": lambda: image_metrics(truth + 0.1, truth, mask, STANDARD),
        "metrics, all protocols": lambda: [image_metrics(truth + 0.1, truth, mask, p) for p in PROTOCOLS.values()],
    }
    plain: dict[str, Callable[[], object]] = {
        "cut 18 patches": lambda: oracle.cut(rgb, rows, 80, 256),
        "merge 18 patches": lambda: oracle.merge(patches, patches, rows, 80, 512),
    }
    for name, job in jobs.items():
        growth = growth_mb(job)
        seconds = alternate({"ours": job} | ({"plain": plain[name]} if name in plain else {}))
        gain = f", {seconds['plain'] / seconds['ours']:.0f}× the plain oracle" if name in plain else ""
        print(f"{name:35}{1000 * seconds['ours']:6.1f} ms, {gflop(job):.0f} GFLOP, first call +{growth:.0f} MB{gain}")


if __name__ == "__main__":
    main()
