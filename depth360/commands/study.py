"""The study command."""

import shlex
from pathlib import Path

from depth360.commands.options import OptionParser
from depth360.engine.platform import platform
from depth360.errors import InputError, JobsFailedError
from depth360.experiments.jobs import (
    Check,
    Slot,
    failure,
    machine_slots,
    run_in_slots,
    run_logged,
)
from depth360.experiments.study import slurm
from depth360.experiments.study.file import read_study
from depth360.experiments.study.plan import Job, plan_jobs
from depth360.experiments.study.rows import resolve_rows, write_manifest
from depth360.runs.basis import code_of
from depth360.runs.config import find_config
from depth360.runs.folder import runs_folder
from depth360.storage import hold
from depth360.terminal import print_table


class Study:
    """Train and then test every row of a study with every seed. Run again, it does only what is missing."""

    def __init__(self, arguments: list[str]) -> None:
        parser = OptionParser(
            "study", self.__doc__, "Any option of fit, --config among them, changes the study's base."
        )
        add = parser.add_argument
        add("file", help="The study, such as configs/study/smoke.yaml.")
        add("--out", type=Path, help="Its folder. By default runs/ and the file's name.")
        add("--seeds", type=int, nargs="+", help="Use these seeds in place of the file's.")
        add("--rows", nargs="+", help="Run only these rows now.")
        add("--jobs", type=int, help="Jobs at a time. By default as many as the GPUs can serve, or one.")
        add("--slurm", action="store_true", help="Submit the jobs as a SLURM array.")
        add("--sbatch", default="", help='Options for sbatch, as in --sbatch="--partition=gpu --time=24:00:00".')
        add("--accept_edits", action="store_true", help="Keep the runs although your classes were edited.")
        add("--dry_run", action="store_true", help="Check the settings and list the jobs.")
        self.options, self.fit_options = parser.parse_known_args(arguments)
        self.platform = platform()
        self.file = find_config(self.options.file)
        self.out = (self.options.out or runs_folder() / self.file.stem).expanduser().absolute()
        self.failed: list[str] = []

    def run(self) -> None:
        options = self.options
        study = read_study(self.file, self.options.seeds)
        if unknown := [name for name in options.rows or [] if name not in study.rows]:
            raise InputError(f"{self.file} has no row {unknown[0]!r}. Choose from {', '.join(study.rows)}.")
        on_slurm = options.slurm or options.sbatch
        check: Check = "model" if options.dry_run else "files" if on_slurm else "machine"
        rows = resolve_rows(study, self.fit_options, self.out, self.platform, check)
        # Every row is checked, since every row's config is about to be written.
        jobs = list(plan_jobs(rows, study.seeds, options.accept_edits))
        jobs = [job for job in jobs if job.row.name in (options.rows or study.rows)]
        listing = [[job.row.name, job.seed, job.state, job.log.parent.relative_to(self.out)] for job in jobs]
        print_table(["Row", "Seed", "To do", f"Folder in {self.out}"], listing)
        if options.dry_run:
            return
        due = [job for job in jobs if job.steps]
        with hold(self.out) as held:
            if not held:
                raise InputError(f"Another study is running in {self.out}. Wait for it, or give another --out.")
            write_manifest(self.out, study, rows)
            for row in rows:
                row.write_configs()
                code = code_of(row.config)
                for seed in study.seeds:
                    row.run(seed).adopt_code(code)
            for job in due:
                job.set_outdated_aside()
            if due and on_slurm:
                tasks = [(job, self._grouping(job)) for job in due]
                array = slurm.submit(tasks, self.platform.command, self.out, shlex.split(options.sbatch))
                print(f"Submitted {len(due)} jobs as array {array}. Afterwards, this command shows what is left.")
            elif due:
                slots = machine_slots([job.row.config["trainer"] for job in due], options.jobs)
                run_in_slots(slots, iter(due), self._work)
        test_sets = {test.dataset.get("fingerprint") for row in rows for test in row.tests}
        across = " --datasets" * (len(test_sets) > 1)
        print(f"Compare the rows with: depth360 compare {shlex.quote(str(self.out))}{across}")
        if self.failed:
            raise JobsFailedError("\n".join([f"{len(self.failed)} of {len(due)} jobs failed:", *self.failed]))

    def _work(self, job: Job, slot: Slot) -> None:
        print(f"{job.label}: started; its output is in {job.log}", flush=True)
        for step in job.steps:
            if status := run_logged([*self.platform.command, *step], job.log, slot | self._grouping(job)):
                self.failed.append(f"{job.label}: {failure(status, job.log)}")
                print(f"{job.label}: {step[0]} FAILED", flush=True)
                return
        print(f"{job.label}: done", flush=True)

    def _grouping(self, job: Job) -> Slot:
        """W&B's names for the job, should it log there."""
        return {"WANDB_RUN_GROUP": self.out.name, "WANDB_JOB_TYPE": job.row.name[:64], "WANDB_NAME": job.label}
