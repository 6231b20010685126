"""Shape analysis of a cohort, from its files to tests, maps and a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError
from ..files.cohorts import Case
from ..files.selection import Labels, as_list
from ..files.volumes import Spacing
from ..limits import MIN_CASES
from ..models.examples import Example, Examples, prepare
from ..models.groundwork import lay_groundwork
from ..models.loading import load_model
from ..models.prior import Prior
from ..models.wavelet_prior import WaveletPrior
from ..progress import Progress, part, silent
from . import analysis_names as names
from .analysis_files import files_to_write, write_comparison, write_shapes
from .analysis_inputs import Inputs, gather, paths_of
from .analysis_report import write_analysis_report
from .comparison import Comparison, compare, linear_model
from .design import NO_TABLE, USUAL_PREDICTOR, read_design
from .ledger import Entry, contents, start_writing
from .report import REPORT, require_report_packages
from .shapes import Shapes, examples_for, measure_shapes

_POOR_DICE = 0.7


@dataclass(frozen=True, eq=False)
class Analysis:
    shapes: Shapes
    comparison: Comparison | None
    """None without a table."""
    notes: list[str]
    """What was left out, and what else a reader of the results should know."""


def analyze(
    inputs: Inputs,
    output: str | PathLike[str] | None = None,
    *,
    model: Prior | str | PathLike[str] | None = None,
    label: Labels = (),
    table: str | PathLike[str] | None = None,
    by: str | None = None,
    subject: str | None = None,
    covariates: Sequence[str] = (),
    spacing: Spacing = None,
    permutations: int = 9999,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Analysis:
    """Measure label maps, surfaces or landmarks, and test them against the table's column `by`.

    Without a wavelet model, one is built from the inputs for its corresponding points. It never
    sees the table, so it cannot bias the tests. Files are written only if there is an `output`.
    """
    if not table and (by or subject or covariates):
        raise InputError(NO_TABLE)
    if permutations < 19:
        raise InputError("With fewer than 19 permutations no p-value can reach 0.05. Use more.")
    if isinstance(model, str | PathLike):
        model = load_model(model)
    cases, notes = gather(inputs, landmarks_first=bool(model and not model.structures))
    labels = as_list(label)
    if model:
        _require_suitable(model, cases, labels)
    design = None
    if table:
        design = read_design(
            table,
            [case.name for case in cases],
            by=by or USUAL_PREDICTOR,
            subject=subject,
            covariates=[covariates] if isinstance(covariates, str) else covariates,
        )
        notes += design.notes + linear_model(design).cautions()
    if output is not None:
        _require_apart(Path(output), inputs)
        require_report_packages()
        sources = [source for case in cases for source in (case.labels, case.landmarks)]
        Entry.read(Path(output), names.LEDGER).require_room(
            [REPORT, *files_to_write(cases, design)], [table, *sources], overwrite=overwrite
        )
        start_writing(Path(output))

    if model:
        examples = examples_for(model, cases, labels, spacing, part(progress, 0, 0.05))
    else:
        examples = prepare(cases, label=labels, spacing=spacing, progress=part(progress, 0, 0.05))
    if isinstance(model, WaveletPrior):
        wavelets, start = model, 0.05
    else:
        groundwork = lay_groundwork(examples, seed=seed, progress=part(progress, 0.05, 0.2))
        wavelets, start = WaveletPrior(seed=seed), 0.5
        wavelets.fit_groundwork(groundwork, part(progress, 0.2, start))
    shapes = measure_shapes(examples, wavelets, model or wavelets, part(progress, start, 0.85))
    notes += [*examples.notes, *_doubts(examples, shapes)]
    comparison = None
    if design:
        testing = part(progress, 0.85, 0.92)
        comparison = compare(shapes, design, permutations=permutations, seed=seed, progress=testing)
    if output is not None:
        progress(0.92, "Writing the results")
        with TemporaryDirectory() as temporary:
            draft = Path(temporary)
            write_shapes(draft, shapes)
            if comparison:
                write_comparison(draft, shapes, comparison)
            progress(0.95, "Drawing the report")
            write_analysis_report(draft / REPORT, shapes, comparison, notes, model, wavelets, seed)
            Entry.read(Path(output), names.LEDGER).deliver(contents(draft), {}, overwrite=overwrite)
    return Analysis(shapes, comparison, notes)


def _doubts(examples: Examples, shapes: Shapes) -> list[str]:
    doubts = {
        f"The mesh follows these poorly (Dice under {_POOR_DICE}), so look at them in the report": [
            shapes.cases[at] for at, dice in enumerate(shapes.dice) if any(dice < _POOR_DICE)
        ],
        "These reach the border of their image. Beyond it, their points are the model's guess": [
            example.name for example in examples.cases if _is_cut(example)
        ],
    }
    return [f"{doubt}: {', '.join(sorted(cases))}." for doubt, cases in doubts.items() if cases]


def _is_cut(example: Example) -> bool:
    """An example's labels have a margin wherever their image leaves room for one."""
    if example.labels is None:
        return False
    array = example.labels.array
    return any(array.take([0, -1], axis).any() for axis in range(array.ndim))


def _require_suitable(model: Prior, cases: list[Case], labels: list[str]) -> None:
    if (cases[0].labels is None) == bool(model.structures):
        kinds = ["landmarks", "label maps or surfaces"][:: -1 if model.structures else 1]
        raise InputError(
            f"The model describes {kinds[0]}, but the inputs are {kinds[1]}. "
            "Leave out --model to build one from them."
        )
    if len(cases) < MIN_CASES and not isinstance(model, WaveletPrior):
        raise InputError(
            f"Corresponding points need {MIN_CASES} or more cases, or a wavelet model. Add cases."
        )
    if labels and len(labels) != len(model.structures):
        raise InputError(
            f"The model has {', '.join(one.name for one in model.structures)}. Give one --label "
            "for each, in that order, or leave out --model to study other structures."
        )


def _require_apart(output: Path, inputs: Inputs) -> None:
    folders = {(path if path.is_dir() else path.parent).resolve() for path in paths_of(inputs)}
    if output.resolve() in folders:
        raise InputError(
            f"{output} holds the inputs, and the meshes written there would later be taken for "
            "cases. Choose another output folder."
        )
