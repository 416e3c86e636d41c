"""Time the whole runs command on copies of one tested run of 40 epochs, a fifth of them marked as interrupted.

python -m benchmarks.runs [RUNS]
"""

import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import call


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        runs = Path(scratch, "runs")
        data = ["--data.height=16", "--data.train_size=8", "--data.val_size=2", "--data.test_size=8"]
        configs = ["--config=configs/model/row_prior.yaml", "--config=configs/data/rooms.yaml"]
        call("fit", *configs, *data, "--trainer.max_epochs=40", "--evaluation.panoramas=0", f"--run_dir={source}")
        call("test", f"--ckpt_path={source}/checkpoints/best.ckpt", "--evaluation.panoramas=0")
        shutil.rmtree(source / "figures")
        record = json.loads((source / "run.json").read_text())
        for number in range(count):
            run = shutil.copytree(source, runs / f"row{number // 5}" / f"seed{number % 5}")
            if number % 5 == 0:
                (run / "run.json").write_text(json.dumps(record | {"status": "interrupted"}))
        for options in ([], ["--json"]):
            seconds = statistics.median(call("runs", runs, *options).cpu_seconds for _ in range(5))
            print(f"{' '.join(['runs', *options])}, {count} runs: {seconds:.2f} CPU seconds")


if __name__ == "__main__":
    main()
