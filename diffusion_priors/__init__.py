"""Segment scans and study shapes with diffusion-map and diffusion-wavelet priors."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `--help` and opening a Slicer module stay instant.
_HOMES = {
    "DiffusionMap": "manifold.diffusion_map",
    "InputError": "errors",
    "ShapePrior": "models.shape_prior",
    "WaveletPrior": "models.wavelet_prior",
    "WaveletTree": "wavelets.tree",
    "load_model": "models.loading",
    "varimax": "wavelets.varimax",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
