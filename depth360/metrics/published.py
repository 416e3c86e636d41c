"""Scores that others have published. None of them was measured here."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Scores = tuple[float | None, float | None, float | None]
METRICS = ("absrel", "rmse", "d1")  # the order of Scores
DATASETS = ("stanford2d3d", "matterport3d")
SOURCES = {
    "A": "the comparison table on the DA² project page",
    "B": "Table I of Shen et al., IEEE TCSVT 2022",
    "C": "Table 3 of the EG360 paper by Ding, Meng and Huang (three decimals)",
}


class Paper(NamedTuple):
    """A method's scores on each of :data:`DATASETS`."""

    stanford2d3d: Scores
    matterport3d: Scores
    alignment: str  # a key of ALIGNMENTS, or unknown
    protocol: str  # what its released code does, or what its paper states; empty if neither is known
    sources: str  # letters of SOURCES


PAPERS = {
    "BiFuse": Paper((0.1209, 0.4142, 0.8660), (0.2048, 0.6259, 0.8452), "unknown", "", "AB"),
    "UniFuse": Paper((0.1114, 0.3691, 0.8711), (0.1063, 0.4941, 0.8897), "none", "unifuse", "A"),
    "HoHoNet": Paper((0.1014, 0.3834, 0.9054), (0.1488, 0.5138, 0.8786), "none", "hohonet", "AB"),
    "OmniFusion": Paper((0.0950, 0.3474, 0.8988), (0.0900, 0.4261, 0.9189), "median", "omnifusion", "A"),
    "Neural Contourlet Network": Paper((None, 0.3528, 0.9140), (None, 0.3799, 0.9048), "none", "stated as 10 m", "B"),
    "PanoFormer": Paper((0.1131, 0.3557, 0.8808), (0.0904, 0.4470, 0.8816), "unknown", "", "A"),
    "HRDFuse": Paper((0.0935, 0.3106, 0.9140), (0.0967, 0.4433, 0.9162), "median", "", "A"),
    "Elite360D": Paper((0.1182, 0.3756, 0.8872), (0.1115, 0.4875, 0.8815), "none", "", "A"),
    "HUSH": Paper((0.0782, 0.3332, 0.9384), (0.0838, 0.4164, 0.9287), "unknown", "", "A"),
    "DA², zero-shot": Paper((0.0723, None, 0.9545), (0.0667, 0.2882, 0.9561), "median", "all Stanford areas", "A"),
    "DepthMaster, zero-shot": Paper((0.062, None, 0.965), (0.101, None, 0.905), "none", "", "C"),
    "PaGeR, zero-shot": Paper((0.064, None, 0.972), (0.116, None, 0.889), "none", "", "C"),
    "EG360, zero-shot": Paper((0.094, None, 0.923), (0.173, None, 0.784), "none", "", "C"),
}


@dataclass(frozen=True)
class Published:
    """One row of scores on a test split: AbsRel, RMSE in metres and δ1, with where they are stated."""

    absrel: float | None
    rmse: float | None
    d1: float | None
    source: str


def paper_row(method: str, dataset: str) -> Published:
    """A method's row of :data:`PAPERS` on one of :data:`DATASETS`."""
    paper = PAPERS[method]
    scores: Scores = getattr(paper, dataset)
    return Published(*scores, source="; ".join(SOURCES[letter] for letter in paper.sources))


def is_as_published(dataset: dict[str, Any]) -> bool:
    """Whether a result's data is the benchmark's. Exact stitching gives other depths than the papers score against."""
    return "exact" not in dataset.get("variant", "")
