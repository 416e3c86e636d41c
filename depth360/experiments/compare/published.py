"""Scores that others have published, shown in a table of their own."""

from depth360.experiments.compare.comparison import Comparison
from depth360.experiments.compare.table import BLANK, Table
from depth360.metrics.published import DATASETS, METRICS, PAPERS, SOURCES, is_as_published


def published_table(comparison: Comparison) -> Table | None:
    """The published scores on a comparison's test set, if there are any."""
    data = comparison.example.content["dataset"] if comparison.example else {}
    if data.get("name") not in DATASETS or data["split"] != "test" or not is_as_published(data):
        return None
    cells = []
    records = []
    for method, (stanford, matterport, protocol, source) in PAPERS.items():
        scores = (stanford, matterport)[DATASETS.index(data["name"])]
        cells.append([method, *(BLANK if score is None else f"{score:.4f}" for score in scores), protocol, source])
        facts = {"row": method, "dataset": data["name"], "protocol": protocol, "published_in": source}
        records.append(facts | dict(zip(METRICS, scores, strict=True)))
    caption = f"Published on {data['name']}, not measured here. Scores compare only under the same protocol."
    caveat = "The protocol is what the released code does, which does not prove how the paper's number was made."
    header = ["Method", "AbsRel ↓", "RMSE (m) ↓", "δ1 ↑", "Protocol", "Source"]
    sources = f"Sources: {'; '.join(f'{letter}, {source}' for letter, source in SOURCES.items())}."
    return Table(caption, header, cells, [sources, caveat], records)
