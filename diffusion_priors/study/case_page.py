"""What the reports of `segment` and `evaluate` share: a card a case, and the model's text."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from ..models.prior import Prior

_METHODS = {
    "shape": "a diffusion-map shape prior, which holds a level set to the manifold of the "
    "training shapes",
    "wavelet": "a diffusion-wavelet shape prior, which holds corresponding landmarks to local "
    "modes of variation at several scales",
}
PLANES = "Volumes are cut axially, coronally and sagittally, in the radiological convention."


class Card(NamedTuple):
    case: str
    status: str
    message: str
    picture: str
    rows: Sequence[Sequence[object]]


def method_of(model: Prior) -> str:
    return _METHODS[model.kind]


def settings_of(model: Prior) -> dict[str, object]:
    """The settings that were given, whether by the user or by default."""
    given = {"method": model.kind, "effort": model.effort, "seed": model.seed}
    return {
        name.replace("_", " "): "chosen by training" if value is None else value
        for name, value in (given | asdict(model.settings)).items()
    }


def size_headings(ndim: int) -> tuple[str, str]:
    return ("Volume (mm³)", "Area (mm²)") if ndim == 3 else ("Area (mm²)", "Perimeter (mm)")


def panels(titles: Sequence[str]) -> tuple[Any, list[Any]]:
    """A matplotlib figure with a titled panel each, three to a row."""
    from matplotlib.figure import Figure

    columns = min(len(titles), 3)
    rows = -(-len(titles) // columns)
    figure = Figure(figsize=(2.4 * columns + 0.8, 2.5 * rows), layout="constrained")
    axes = [figure.add_subplot(rows, columns, index + 1) for index in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, parse_math=False, fontsize=9)
        panel.tick_params(labelsize=8)
        panel.xaxis.label.set_size(8)
        panel.yaxis.label.set_size(8)
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes
