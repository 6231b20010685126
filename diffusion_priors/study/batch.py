"""Segment or repair many cases into one folder, and go on where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import InputError
from ..files.cohorts import find_inputs
from ..files.hints import read_hint
from ..files.volumes import Spacing
from ..models.prior import Prior
from ..models.result import FORMATS
from ..progress import Progress, part, silent
from .batch_folder import BatchFolder
from .batch_report import require_batch_report, write_batch_report
from .ledger import digest, ledger_folder
from .sheet import Row
from .tasks import Recipe, Task, process
from .workers import run_here, run_in_workers, run_on_cluster

Location = str | PathLike[str]

# A worker takes about as long to start as this many small scans, or megabytes of large ones.
_WORK_PER_WORKER = 5


@dataclass(frozen=True)
class Batch:
    rows: list[Row]
    """The rows of results.csv for the cases that were asked for."""
    processed: list[str]
    """The cases that were worked on now. The others were finished or edited before."""

    @property
    def failed(self) -> dict[str, str]:
        """Each failed case and its message."""
        return {row.case: row.message for row in self.rows if row.status == "failed"}


def segment_batch(
    model: Prior | Location,
    inputs: Location | Sequence[Location],
    output: Location,
    *,
    format: str = "seg.nrrd",
    prior_weight: float = 1.0,
    hint: Location | None = None,
    mirror: bool = False,
    spacing: Spacing = None,
    channel: str | None = None,
    report: bool = False,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Batch:
    """Segment scans, given as files or folders, and write their results and results.csv.

    `jobs` is the most worker processes to start; None works in this process.
    `scheduler` is the address of a Dask cluster that sees the same files.
    """
    output = Path(output)
    if hint:
        read_hint(hint)  # A bad one is refused once, not for every case.
    hint = Path(hint).absolute() if hint else None
    if report:
        require_batch_report(output, overwrite=overwrite)
    with _model_file(model, output) as (path, sha):
        recipe = Recipe("segment", path, sha, format, spacing, float(prior_weight), hint, mirror)
        if not recipe.load().segments:
            raise InputError(
                "This model knows shape alone, so it repairs but does not segment. "
                "Train one with scans (--images)."
            )
        tasks = _tasks(recipe, inputs, output, channel)
        share = 0.9 if report else 1.0
        batch = _run(recipe, tasks, output, overwrite, jobs, scheduler, part(progress, 0, share))
        if report:
            write_batch_report(
                output, recipe, batch.rows, overwrite=overwrite, progress=part(progress, share, 1)
            )
    return batch


def repair_batch(
    model: Prior | Location,
    inputs: Location | Sequence[Location],
    output: Location,
    *,
    format: str = "seg.nrrd",
    spacing: Spacing = None,
    overwrite: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Batch:
    """Repair label maps, surfaces or landmarks, in the manner of `segment_batch`."""
    output = Path(output)
    with _model_file(model, output) as (path, sha):
        recipe = Recipe("repair", path, sha, format, spacing)
        tasks = _tasks(recipe, inputs, output, None)
        return _run(recipe, tasks, output, overwrite, jobs, scheduler, progress)


def _run(
    recipe: Recipe,
    tasks: list[Task],
    output: Path,
    overwrite: bool,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> Batch:
    if recipe.format not in FORMATS:
        raise InputError(f"'{recipe.format}' is no format. Use one of: {', '.join(FORMATS)}.")
    folder = BatchFolder(output, recipe, overwrite=overwrite)
    todo = folder.plan(tasks, part(progress, 0, 0))
    done = 0

    def tick() -> None:
        progress(done / max(len(todo), 1), f"{done} of {len(todo)} cases done")

    work = partial(process, recipe)
    if scheduler and todo:
        outcomes = run_on_cluster(work, todo, scheduler, tick)
    elif workers := _workers_for(todo, jobs):
        outcomes = run_in_workers(work, todo, workers, tick)
    else:
        outcomes = run_here(work, todo)
    with folder.working_on(todo), closing(outcomes):
        tick()
        for task, outcome in outcomes:
            folder.receive(task, outcome)
            done += 1
            tick()
    return Batch(folder.rows_of(tasks), [task.case for task in todo])


def _workers_for(tasks: list[Task], jobs: int | None) -> int:
    """How many workers are worth starting; none for a small batch."""
    if not jobs or len(tasks) < 2:
        return 0
    work = sum(1 + _megabytes(task.source) for task in tasks)
    worthwhile = int(work // _WORK_PER_WORKER)
    return min(jobs, len(tasks), worthwhile) if worthwhile > 1 else 0


def _megabytes(source: Path) -> float:
    files = source.iterdir() if source.is_dir() else [source]
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def _tasks(
    recipe: Recipe, inputs: Location | Sequence[Location], output: Path, channel: str | None
) -> list[Task]:
    paths = [Path(inputs)] if isinstance(inputs, str | PathLike) else list(map(Path, inputs))
    sources = find_inputs(
        paths,
        role="scan" if recipe.verb == "segment" else "shape",
        channel=channel,
        ndim=recipe.load().grid.ndim,
    )
    for folder in filter(Path.is_dir, paths):
        # Folders beside scans are passed over, but beside the folders of cases they are cases.
        nested = any(
            folder in source.parents and (source.is_dir() or source.parent != folder)
            for source in sources.values()
        )
        inside = nested and folder.resolve() in output.resolve().parents
        if inside or (output.exists() and folder.samefile(output)):
            raise InputError(
                f"The output {output} lies among the inputs, so a later run would take the "
                f"results for cases. Choose a folder outside {folder}."
            )
    return [Task(case, source.absolute()) for case, source in sorted(sources.items())]


@contextmanager
def _model_file(model: Prior | Location, output: Path) -> Iterator[tuple[Path, str]]:
    """A file from which every worker can load the model, and its digest."""
    if not isinstance(model, Prior):
        if not Path(model).is_file():
            raise InputError(f"{model}: there is no such model file. Check the path.")
        yield Path(model).absolute(), digest(Path(model))
        return
    path = ledger_folder(output).absolute() / "model.dprior"
    model.save(path, overwrite=True)
    try:
        yield path, digest(path)
    finally:
        path.unlink(missing_ok=True)
