"""Results as plain records, for a notebook."""

from os import PathLike
from pathlib import Path
from typing import Any

from depth360.experiments.compare.collect import collect
from depth360.experiments.compare.comparison import check_known
from depth360.experiments.compare.notes import caveats


def results(*folders: str | PathLike[str], protocol: str = "standard") -> list[dict[str, Any]]:
    """One flat dict for each result that ``compare`` would count under the folders, ready for ``pandas.DataFrame``.

    Each has the row and the seed, the dataset, every score under ``protocol``, the cost, and the settings under their
    dotted names. A run that was never tested gives the validation that chose its best checkpoint.
    """
    rows = collect([Path(folder).expanduser() for folder in folders])
    check_known(rows, protocol, metrics=())
    records = []
    for row in rows:
        for result in row.results:
            content = result.content
            if protocol in content["scores"]:
                data = content["dataset"]
                record = {
                    "row": row.name,
                    "seed": result.seed,
                    "folder": str(result.folder or row.runs[result.seed or 0].path),
                }
                record |= {
                    "dataset": data["name"],
                    **{key: data[key] for key in ("generated", "split", "height", "fingerprint")},
                }
                record |= {"panoramas": content["panoramas"], "partial": content["partial"], "protocol": protocol}
                record |= {
                    "kind": content["kind"],
                    "alignment": content["alignment"][protocol],
                    "truth_left_out": content["truth_left_out"].get(protocol),
                    "caveats": " ".join(caveats([result])),
                }
                records.append(record | content["scores"][protocol] | content.get("cost", {}) | row.settings)
    return records
