"""The sweep command."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from depth360.commands.options import OptionParser
from depth360.engine.platform import platform
from depth360.errors import InputError, JobsFailedError
from depth360.experiments.jobs import Resolved, devices_per_job, machine_slots
from depth360.experiments.sweep.file import MAX_TRIALS, SweepFile, as_flags, read_sweep
from depth360.experiments.sweep.trials import drift, trial_runs
from depth360.runs.basis import Basis, describe_changes, planned_facts
from depth360.runs.config import Config, differences, find_config, flatten
from depth360.runs.folder import runs_folder
from depth360.runs.migrations import read_versioned
from depth360.storage import FORMAT_VERSION, hold, write_yaml
from depth360.terminal import print_table

_SHOWN = 10
_SEARCH = ("method", "metric", "parameters", "early_terminate")
_BOUNDARY = ("val/dbe_", "val/prec_", "val/rec_")


class Sweep:
    """Run a W&B sweep file, rank its trials on validation and write the best as a config. Run again, it continues."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser("sweep", self.__doc__, "Any option of fit, --config among them, is added to every trial.")
        add = parser.add_argument
        add("file", help="The sweep, such as configs/sweep/contourlet.yaml.")
        add("--out", type=Path, help="Its folder. By default runs/sweep- and the file's name.")
        add("--count", type=int, help="The number of trials in all, in place of the file's run_cap.")
        add("--jobs", type=int, help="Trials at a time. By default as many as the GPUs can serve, or one.")
        add("--wandb", action="store_true", help="Let W&B choose the trials. This needs an account.")
        self.options, self.fit_options = parser.parse_known_args(arguments)
        self.platform = platform()
        self.file = find_config(self.options.file)
        self.out = (self.options.out or runs_folder() / f"sweep-{self.file.stem}").expanduser().absolute()

    def run(self) -> None:
        from depth360.experiments.sweep.local import LocalSweep
        from depth360.experiments.sweep.remote import run_through_wandb

        sweep = read_sweep(self.file)
        options = [*sweep.options, *self.fit_options]
        count = self._count(sweep)
        config, datasets, _ = self._check(sweep, options)
        basis = Basis.of_run(config, planned_facts(config, datasets))
        if config["data"].get("init_args", {}).get("effective_batch_size") is None:  # then each device adds a batch
            basis.settings["devices per trial"] = devices_per_job(config["trainer"])
        fit = [*self.platform.command, "fit", *options]
        slots = machine_slots([config["trainer"]], self.options.jobs)
        with hold(self.out) as held:
            if not held:
                raise InputError(f"Another sweep is running in {self.out}. Wait for it, or give another --out.")
            record = self._record(sweep, basis, count)
            if self.options.wandb:
                failed = run_through_wandb(sweep, fit, self.out, record, count, slots)
            else:
                (local := LocalSweep(sweep, fit, self.out, record | {"count": count})).run(count, slots)
                failed = local.failed
            ranked = self._rank(sweep, basis)
        if failed or not ranked:
            raise JobsFailedError(
                "\n".join(["Not every trial ended well:" if failed else "No trial finished.", *failed])
            )

    def _count(self, sweep: SweepFile) -> int:
        cap = sweep.content.get("run_cap") if self.options.count is None else self.options.count
        limits = [limit for limit in (cap, sweep.grid_size) if limit is not None]
        if not limits or not 1 <= min(limits) <= MAX_TRIALS:
            raise InputError(f"{self.file} needs an end. Give it a run_cap, or give --count, from 1 to {MAX_TRIALS:,}.")
        return min(limits)

    def _check(self, sweep: SweepFile, options: list[str]) -> Resolved:
        """Try every parameter's name and values, and return the settings with a middling value of each."""
        middle = as_flags({name: parameter.at(0.499) for name, parameter in sweep.parameters.items()})
        extremes = [
            flag
            for name, parameter in sweep.parameters.items()
            for value in parameter.settings.get("values") or (parameter.at(0), parameter.at(1))
            for flag in as_flags({name: value})
        ]
        try:
            self.platform.validate([options, extremes], "names", ())
            # Values that each make sense may not go together; that is for a trial to find.
            data_flags = [flag for flag in middle if flag.startswith("--data")]
            checked = self.platform.validate([options, data_flags], "machine", ("train", "val"))
            sweep.check_metric(checked.metrics)
            config = self.platform.validate([options, middle], "names", ()).config
        except InputError as error:
            raise InputError(f"{self.file}: {error}") from None
        no_boundaries = not config["evaluation"]["boundaries_every"] and sweep.metric.startswith(_BOUNDARY)
        if no_boundaries or config["trainer"]["limit_val_batches"] == 0:
            raise InputError(f"{self.file}: no trial would log {sweep.metric}. Switch that part of validation on.")
        return checked._replace(config=config)

    def _record(self, sweep: SweepFile, basis: Basis, count: int) -> dict[str, Any]:
        """The folder's sweep.json, which must be of the same search, on the same data and code."""
        search: Config = {key: repr(sweep.content.get(key)) for key in _SEARCH} | {"through_wandb": self.options.wandb}
        record: Config = {"format_version": FORMAT_VERSION, "search": search, "count": count}
        if (file := self.out / "sweep.json").exists():
            record = read_versioned(file, "sweep")
            changes = differences(record["search"], search) | Basis(**record["basis"]).changes(basis)
            for run in trial_runs(self.out):
                if run.has_results():
                    changes |= drift(sweep.parameters, run, basis)
            if changes:
                raise InputError(
                    f"{self.out} holds another sweep:{describe_changes(changes)}\nRestore that, or give another --out."
                )
        return record | {"basis": asdict(basis)}

    def _rank(self, sweep: SweepFile, basis: Basis) -> bool:
        """Show the best finished trials, and write the first one's config. Returns whether there is any."""
        runs = trial_runs(self.out)
        scores = {}
        for run in runs:
            if changes := drift(sweep.parameters, run, basis):
                print(f"{run.path.name} is left out: {', '.join(changes)} changed while the sweep ran.")
            elif run.record()["status"] == "finished" and (losses := sweep.losses(run)):
                scores[run] = min(losses)
        if not (ranked := sorted(scores, key=scores.__getitem__)[:_SHOWN]):
            return False
        names = [name.replace("init_args.", "") for name in sweep.parameters]
        rows = []
        for run in ranked:
            settings = flatten(run.config())
            rows.append([run.path.name, f"{sweep.sign * scores[run]:.4f}", *(settings.get(name, "") for name in names)])
        print_table(["Trial", f"Best {sweep.metric}", *names], rows)
        write_yaml(self.out / "best.yaml", ranked[0].config())
        print(f"{len(scores)} of {len(runs)} trials finished. The best one's config: {self.out / 'best.yaml'}")
        print(f"Compare them with: depth360 compare {shlex.quote(str(self.out))}")
        return True
