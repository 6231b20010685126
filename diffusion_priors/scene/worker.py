"""The panels' work that the command line has no words for. It runs without Slicer.

A panel's training set mixes folders with single cases from the scene, and its table wants each
case's problems as data. Progress, errors and Cancel are those of the command line's `--job-dir`.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..cli.job import CANCELLED, job_progress, write_error
from ..cli.main import explain
from ..errors import InputError
from ..progress import Progress, part

if TYPE_CHECKING:
    from ..files.cohorts import Case

Request = dict[str, Any]
_CASES_FOR_NAMES = 5


def check(request: Request, progress: Progress) -> list["Case"]:
    """Write the cases, their problems and their structures to the request's `findings`."""
    from ..files.formats import name_of
    from ..models.checks import check as problems_of

    cases = _cases(request)
    problems = problems_of(cases, label=request["label"], progress=progress)
    findings = {
        "cases": [
            [case.name, *(Path(name_of(one)).name if one else "" for one in _sources(case))]
            for case in cases
        ],
        "problems": [vars(problem) for problem in problems],
        "structures": _structures(cases),
    }
    Path(request["findings"]).write_text(json.dumps(findings), "utf-8")
    return cases


def train(request: Request, progress: Progress) -> None:
    model = _untrained(request)
    cases = check(request, part(progress, 0, 0.03))
    model.fit_cases(cases, label=request["label"], progress=part(progress, 0.03, 1))
    model.save(request["output"])


def evaluate(request: Request, progress: Progress) -> None:
    from ..cli.console import CasesFailedError
    from ..study.evaluation import evaluate as cross_validate

    evaluation = cross_validate(
        _untrained(request),
        _cases(request),
        request["output"],
        label=request["label"],
        progress=progress,
        **request["options"],
    )
    if evaluation.failed:
        raise CasesFailedError(evaluation.failed)


def sample(request: Request, progress: Progress) -> None:
    from .samples import Sample

    Sample(*request["sample"]).fetch(Path(request["cache"]), progress)


def _untrained(request: Request) -> Any:
    from ..models.loading import MODELS

    return MODELS[request["kind"]](**request["settings"])


def _sources(case: "Case") -> tuple[Any, ...]:
    return case.scan, case.labels, case.landmarks


def _cases(request: Request) -> list["Case"]:
    """The scene's cases, then the folders'."""
    from ..files.cohorts import Case, find_cases

    cases = [Case(*entry) for entry in request["cases"]]
    names = {case.name for case in cases}
    if any(request["folders"]):
        for case in find_cases(*request["folders"], channel=request["channel"]):
            name = f"{case.name} (folder)" if case.name in names else case.name
            cases.append(replace(case, name=name))
    return cases


def _structures(cases: list["Case"]) -> dict[str, str]:
    """What `--label` calls each structure, and its name."""
    from ..files.segments import read_segments
    from ..files.selection import is_named

    found: dict[str, str] = {}
    for labels in [case.labels for case in cases if case.labels is not None][:_CASES_FOR_NAMES]:
        try:
            structures = [segment.structure for segment in read_segments(labels).segments]
        except InputError:
            continue  # It is among the problems.
        found |= {one.name if is_named(one) else str(one.value): one.name for one in structures}
    return found


def main(job_dir: Path, verb: str, request: Path) -> int:
    verbs = {each.__name__: each for each in (check, train, evaluate, sample)}
    try:
        with job_progress(job_dir) as progress:
            verbs[verb](json.loads(request.read_text("utf-8")), progress)
    except KeyboardInterrupt:
        return CANCELLED
    except Exception as error:
        status, message = explain(error)
        write_error(job_dir, message)
        return status
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4])))
