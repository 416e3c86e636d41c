"""Reading and changing the stored results of the runs fixture."""

import json
from pathlib import Path

from tests.support.commands import read_json

AWKWARD = "a_b & <c> 50%"
FORMULA = "=1+1"


def edit(path, change):
    content = read_json(path)
    change(content)
    Path(path).write_text(json.dumps(content))


def scores(folder, metric, protocol="standard"):
    return [read_json(path)["scores"][protocol][metric] for path in sorted(folder.glob("*/eval/*/metrics.json"))]
