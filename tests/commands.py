"""Small settings for the real command line, and readers for what it writes."""

import csv
import json
from pathlib import Path

ROOT = Path(__file__).parents[1]

SMALL_NETWORK = ["--model.network.encoder=test_resnet", "--model.network.pretrained=false"]
SMALL_ROOMS = [
    "--data.height=32",
    "--data.train_size=6",
    "--data.val_size=2",
    "--data.test_size=7",
    "--data.batch_size=2",
]
SHORT = ["--trainer.max_epochs=2", "--trainer.accelerator=cpu", "--evaluation.panoramas=1"]
TINY = {
    "contourlet": ["--config=configs/quickstart.yaml", *SMALL_NETWORK, *SMALL_ROOMS, *SHORT],
    "contextfusion": [
        *("--config=configs/quickstart_contextfusion.yaml", *SMALL_NETWORK, *SMALL_ROOMS, *SHORT),
        *("--model.network.patches=9", "--model.network.fov=130", "--model.network.transformer_blocks=1"),
    ],
}
PRIOR = ["--config=configs/quickstart.yaml", "--config=configs/model/row_prior.yaml", *SMALL_ROOMS]


def read_json(path):
    return json.loads(Path(path).read_text("utf-8"))


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def logged(folder, name):
    return [float(row["value"]) for row in read_csv(Path(folder) / "metrics.csv") if row["name"] == name]
