"""Options that several commands share."""

import argparse
import dataclasses
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin, get_type_hints

from ..models.shape_settings import ShapeSettings
from ..models.wavelet_settings import WaveletSettings

if TYPE_CHECKING:
    from ..files.cohorts import Case
    from ..models.prior import Prior

_METHODS: dict[str, tuple[Any, str]] = {
    "shape": (ShapeSettings, "the diffusion-map prior: a level set held to a manifold of shapes"),
    "wavelet": (WaveletSettings, "the diffusion-wavelet prior: landmarks with local modes"),
}


def at_least(least: float, kind: type = float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        value = kind(text)
        if not (math.isfinite(value) and value >= least):
            raise argparse.ArgumentTypeError(f"{text} is not a number of {least:g} or more")
        return value

    return number


def _spacing(text: str) -> float | tuple[float, ...]:
    try:
        sizes = tuple(map(float, text.split(",")))
    except ValueError:
        sizes = ()
    if not 1 <= len(sizes) <= 3 or not all(0 < size < math.inf for size in sizes):
        raise argparse.ArgumentTypeError(f"{text} is not a voxel size such as 0.5 or 0.5,0.5,2")
    return sizes[0] if len(sizes) == 1 else sizes


def add_spacing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--spacing",
        type=_spacing,
        metavar="X[,Y[,Z]]",
        help="the voxel size in mm, for files that lack one or have a wrong one",
    )


def add_channel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channel",
        metavar="NAME",
        help="the contrast to use where a case has several, by the end of its name: 0001, t1",
    )


def add_output(parser: argparse.ArgumentParser, metavar: str, meaning: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar, help=meaning)
    parser.add_argument(
        "--overwrite", action="store_true", help="replace existing files, edited ones included"
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file made by train")


def add_guides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hint", type=Path, metavar="FILE", help="where to look: a box, a point or a rough segment"
    )
    parser.add_argument(
        "--mirror", action="store_true", help="find the other side's structure, such as the right"
    )


def add_label(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="L",
        help="a value or a segment name; repeat it for several structures, and merge two with "
        "1+2 (default: every label)",
    )


def add_cohort(parser: argparse.ArgumentParser) -> None:
    for name, meaning in (
        ("--images", "the scans; without them a model knows shape alone and does not segment"),
        ("--labels", "label maps, segmentations or surfaces, named like the scans"),
        ("--landmarks", ".mrk.json or .fcsv files, named like the scans"),
    ):
        parser.add_argument(name, type=Path, metavar="DIR", help=meaning)
    add_label(parser)
    add_spacing(parser)
    add_channel(parser)


def cohort_of(args: argparse.Namespace) -> list["Case"]:
    from ..files.cohorts import find_cases

    return find_cases(args.images, args.labels, args.landmarks, channel=args.channel)


def add_table(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--table", type=Path, metavar="CSV", help="a table with a row per case")
    parser.add_argument(
        "--by", metavar="COLUMN", help="its column of groups, or a number to study (default: group)"
    )
    parser.add_argument(
        "--subject", metavar="COLUMN", help="its column of people, if some have several cases"
    )
    parser.add_argument(
        "--covariate",
        dest="covariates",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a further column, such as age; may be repeated",
    )


def study_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords that `evaluate` and `analyze` share."""
    names = ("table", "by", "subject", "covariates", "label", "spacing", "overwrite")
    return {name: getattr(args, name) for name in names}


def add_seed(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--seed",
        type=at_least(0, int),
        default=0,
        metavar="N",
        help="the same seed and inputs give the same results (default: 0)",
    )


def add_effort(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--effort",
        type=at_least(0.001),
        default=1.0,
        metavar="X",
        help="scales how long the appearance is trained (default: 1)",
    )


def add_methods(
    parser: argparse.ArgumentParser, add_own: Callable[[argparse.ArgumentParser], None]
) -> None:
    """A subcommand for each method, with a cohort, the command's own options and the settings."""
    methods = parser.add_subparsers(dest="method", required=True)
    for name, (settings, meaning) in _METHODS.items():
        method = methods.add_parser(name, help=meaning, description=parser.description)
        add_cohort(method)
        add_own(method)
        group = method.add_argument_group("advanced settings", "Training chooses those left unset.")
        add_effort(group)
        add_seed(group)
        kinds = get_type_hints(settings)
        for field in dataclasses.fields(settings):
            default = "" if field.default is None else f" (default: {field.default})"
            group.add_argument(
                f"--{field.name.replace('_', '-')}",
                dest=f"setting_{field.name}",
                default=field.default,
                help=f"{field.metadata['help']}{default}".replace("%", "%%"),
                **_reading_of(kinds[field.name]),
            )


def _reading_of(kind: Any) -> dict[str, Any]:
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if get_origin(kind) is Literal:
        return {"choices": get_args(kind)}
    if get_args(kind):
        return _reading_of(get_args(kind)[0])
    return {"type": at_least(0, kind), "metavar": "N" if kind is int else "X"}


def untrained_model(args: argparse.Namespace) -> "Prior":
    from ..models.loading import MODELS

    settings = {
        name.removeprefix("setting_"): value
        for name, value in vars(args).items()
        if name.startswith("setting_")
    }
    return MODELS[args.method](effort=args.effort, seed=args.seed, **settings)
