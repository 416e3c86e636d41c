"""Scores that others have published, shown in a table of their own."""

from depth360.experiments.compare.comparison import Comparison
from depth360.experiments.compare.table import BLANK, Table

_DATASETS = ("stanford2d3d", "matterport3d")
_SOURCES = "Sources: A, the comparison table on the DA² project page; B, Table I of Shen et al., IEEE TCSVT 2022."
# Method, AbsRel / RMSE / δ1 on each dataset, what its released code does, and the source.
_ROWS = (
    ("BiFuse", (0.1209, 0.4142, 0.8660), (0.2048, 0.6259, 0.8452), "unknown", "A, B"),
    ("UniFuse", (0.1114, 0.3691, 0.8711), (0.1063, 0.4941, 0.8897), "unifuse", "A"),
    ("HoHoNet", (0.1014, 0.3834, 0.9054), (0.1488, 0.5138, 0.8786), "hohonet", "A, B"),
    ("OmniFusion", (0.0950, 0.3474, 0.8988), (0.0900, 0.4261, 0.9189), "omnifusion (median-aligned)", "A"),
    ("Neural Contourlet Network", (None, 0.3528, 0.9140), (None, 0.3799, 0.9048), "stated as unaligned, 10 m", "B"),
    ("HRDFuse", (0.0935, 0.3106, 0.9140), (0.0967, 0.4433, 0.9162), "median-aligned", "A"),
    ("Elite360D", (0.1182, 0.3756, 0.8872), (0.1115, 0.4875, 0.8815), "unaligned", "A"),
    ("HUSH", (0.0782, 0.3332, 0.9384), (0.0838, 0.4164, 0.9287), "unknown", "A"),
    ("DA², zero-shot", (0.0723, None, 0.9545), (0.0667, 0.2882, 0.9561), "median-aligned; all Stanford areas", "A"),
)


def published_table(comparison: Comparison) -> Table | None:
    """The published scores on a comparison's test set, if there are any."""
    data = comparison.example.content["dataset"] if comparison.example else {}
    if data.get("name") not in _DATASETS or data["split"] != "test":
        return None
    cells = []
    records = []
    for method, stanford, matterport, protocol, source in _ROWS:
        scores = (stanford, matterport)[_DATASETS.index(data["name"])]
        cells.append([method, *(BLANK if score is None else f"{score:.4f}" for score in scores), protocol, source])
        facts = {"row": method, "dataset": data["name"], "protocol": protocol, "published_in": source}
        records.append(facts | dict(zip(("absrel", "rmse", "d1"), scores, strict=True)))
    caption = f"Published on {data['name']}, not measured here. Scores compare only under the same protocol."
    caveat = "The protocol is what the released code does, which does not prove how the paper's number was made."
    header = ["Method", "AbsRel ↓", "RMSE (m) ↓", "δ1 ↑", "Protocol", "Source"]
    return Table(caption, header, cells, [_SOURCES, caveat], records)
