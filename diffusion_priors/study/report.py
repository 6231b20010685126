"""Self-contained HTML pages. Jinja and matplotlib load only when a page is made."""

import base64
import io
import math
import platform
from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError
from ..files.output import whole_file
from ..geometry.volume import Array

REPORT = "report.html"


def require_report_packages() -> None:
    """To be called before the long work that a report is about."""
    for name in ("jinja2", "matplotlib"):
        try:
            import_module(name)
        except ImportError:
            raise InputError(f"Reports need {name}. Install it with: pip install {name}") from None


def write_page(path: Path, template: str, **context: Any) -> None:
    with whole_file(path) as temporary:
        temporary.write_bytes(render_page(template, **context))


def render_page(
    template: str,
    *,
    title: str,
    methods: Sequence[str] = (),
    settings: Mapping[str, object] | None = None,
    **context: Any,
) -> bytes:
    """Fill a template that extends base.html. `methods` are paragraphs. All text is escaped."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = cell
    page = environment.get_template(template).render(
        title=title, methods=methods, settings=settings or {}, versions=_versions(), **context
    )
    return page.encode("utf-8", "replace")


def cell(value: object) -> str:
    """A value as people want to read it in a table."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if abs(value) >= 99.95:
        return f"{value:.0f}"
    return f"{value:#.3g}" if abs(value) >= 0.01 else f"{value:.2g}"


def figure_uri(figure: Any) -> str:
    """A matplotlib figure as the address of an image, sharp enough for print."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=150, metadata={"Software": None})
    return _uri("png", buffer)


def picture_uri(pixels: Array) -> str:
    """A (height, width, 3) array of bytes as the address of an image."""
    from matplotlib.image import imsave

    buffer = io.BytesIO()
    imsave(buffer, pixels, format="jpeg", pil_kwargs={"quality": 80, "subsampling": 0})
    return _uri("jpeg", buffer)


def _uri(kind: str, buffer: io.BytesIO) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _versions() -> dict[str, str]:
    libraries = {"NumPy": "numpy", "SciPy": "scipy", "SimpleITK": "SimpleITK", "VTK": "vtkmodules"}
    return {
        "Diffusion Priors": __version__,
        "Python": platform.python_version(),
        **{name: import_module(module).__version__ for name, module in libraries.items()},
    }
