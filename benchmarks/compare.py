"""Time the whole compare command on 200 tested runs: 40 rows × 5 seeds, copied from one real run.

python -m benchmarks.compare [PANORAMAS]
"""

import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import call


def main() -> None:
    panoramas = int(sys.argv[1]) if sys.argv[1:] else 373
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "source")
        runs = Path(scratch, "runs")
        data = ["--data.height=16", "--data.train_size=8", "--data.val_size=2", f"--data.test_size={panoramas}"]
        configs = ["--config=configs/model/row_prior.yaml", "--config=configs/data/rooms.yaml"]
        call("fit", *configs, *data, "--trainer.max_epochs=40", "--evaluation.panoramas=0", f"--run_dir={source}")
        call("test", f"--ckpt_path={source}/checkpoints/best.ckpt", "--evaluation.panoramas=0")
        shutil.rmtree(source / "checkpoints")
        config = (source / "config.yaml").read_text()
        record = json.loads((source / "run.json").read_text())
        for row in range(40):
            for seed in range(5):
                run = shutil.copytree(source, runs / f"row{row}" / f"seed{seed}")
                (run / "config.yaml").write_text(config.replace("weight_decay: 0.0", f"weight_decay: {row}.0"))
                (run / "run.json").write_text(json.dumps(record | {"seed": seed}))
        out = f"--out={scratch}/report"
        for name, arguments in {"--help": ["--help"], "200 runs": [str(runs), out, "--no_pictures"]}.items():
            print(f"compare, {name}: {statistics.median(call('compare', *arguments).seconds for _ in range(3)):.2f} s")


if __name__ == "__main__":
    main()
