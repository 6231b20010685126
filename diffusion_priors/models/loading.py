"""Opening a model file of either method."""

from os import PathLike

from ..files.records import load_record
from .prior import Prior
from .shape_prior import ShapePrior
from .wavelet_prior import WaveletPrior

MODELS: dict[str, type[Prior]] = {"shape": ShapePrior, "wavelet": WaveletPrior}


def load_model(path: str | PathLike[str]) -> Prior:
    record = load_record(path, {kind: model.record_type() for kind, model in MODELS.items()})
    return MODELS[type(record).__name__].from_record(record)
