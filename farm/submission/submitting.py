"""Checks an experiment here, where a mistake costs seconds, and then hands it to a scheduler."""

import os
import secrets
import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from farm.experiment.grid import Grid, make_grid
from farm.experiment.loading import load_experiment
from farm.running.experiments import Overrides, check_store, enrol
from farm.store.files import Files, Location
from farm.submission import ray_job
from farm.submission.bundle import Bundle
from farm.submission.slurm import SlurmJobs
from gpcore.errors import InputError

JOBS_FOLDER = "gpfarm-jobs"
USUAL_SHARDS = 32


@dataclass(frozen=True)
class Submission:
    """What `submit` sent, or would send."""

    #: The text of each script, by name.
    scripts: dict[str, str]
    #: The commands that send SLURM's scripts.
    commands: list[str] = field(default_factory=list)
    #: Where SLURM's scripts and logs are.
    folder: str | None = None
    #: The scheduler's ids; none after a dry run.
    jobs: list[str] = field(default_factory=list)


def submit(
    experiment: str | PathLike[str],
    out: Location,
    *,
    slurm: bool = False,
    address: str | None = None,
    overrides: Overrides = (),
    workers: int | None = None,
    shards: int | None = None,
    sbatch: Sequence[str] = (),
    report: bool = True,
    dry_run: bool = False,
) -> Submission:
    """Send an experiment file or preset to SLURM, or to the Ray Jobs server at `address`.

    `workers` is the CPUs of each SLURM job, or the most that a Ray job takes.
    """
    if slurm == (address is not None):
        raise InputError("choose one of --slurm and --address http://HEAD:8265")
    if not slurm and (shards is not None or sbatch):
        raise InputError("--shards and --sbatch go with --slurm")
    for name, count in (("workers", workers), ("shards", shards)):
        if count is not None and count < 1:
            raise InputError(f"{name} must be 1 or more, not {count}")
    loaded = load_experiment(experiment, overrides)
    grid = make_grid(loaded)
    bundle = Bundle.of(loaded, grid)
    if address is None:
        return _to_slurm(grid, bundle, Files(out), shards, workers or 1, sbatch, report, dry_run)
    return _to_ray(bundle, os.fspath(out), address, workers, report, dry_run)


def _to_ray(
    bundle: Bundle, out: str, address: str, workers: int | None, report: bool, dry_run: bool
) -> Submission:
    if not address.startswith(("http://", "https://")):
        raise InputError(f"--address takes the Jobs server, as http://HEAD:8265, not {address!r}")
    if not out.startswith(("s3://", "/")):
        # It would lie in the job's working folder, which Ray deletes.
        raise InputError(
            f"a Ray job needs s3://… or an absolute path that every node mounts, not {out!r}"
        )
    command = ray_job.entrypoint(out, workers, report)
    jobs = [] if dry_run else [ray_job.send(address, bundle, command)]
    return Submission({"entrypoint": command + "\n"}, jobs=jobs)


def _to_slurm(
    grid: Grid,
    bundle: Bundle,
    files: Files,
    shards: int | None,
    cpus: int,
    options: Sequence[str],
    report: bool,
    dry_run: bool,
) -> Submission:
    for option in options:
        if not option.startswith("-"):
            raise InputError(f"--sbatch takes one option, as --sbatch=--time=60, not {option!r}")
    if "\\" in str(Path.cwd()):
        raise InputError(f"SLURM cannot write logs under {Path.cwd()}, which has a backslash")
    if not dry_run and not shutil.which("sbatch"):
        raise InputError("sbatch was not found: submit from a login node, or try --dry-run")
    check_store(files, grid)
    landmark = "experiments" if dry_run else enrol(files, grid)
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    folder = Path(JOBS_FOLDER, name).absolute()
    count = min(shards or USUAL_SHARDS, grid.run_count)
    jobs = SlurmJobs(folder, files, landmark, count, cpus, report, options)
    commands = [shlex.join(command) for command in jobs.commands()]
    if dry_run:
        return Submission(jobs.scripts(), commands, str(folder))
    try:
        folder.mkdir(parents=True)
        bundle.write(folder)
    except OSError as error:
        raise InputError(f"cannot write the job's files to {folder}: {error.strerror}") from None
    return Submission(jobs.scripts(), commands, str(folder), jobs.send())
