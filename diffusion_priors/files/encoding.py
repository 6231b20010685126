"""Nests of dataclasses as JSON and arrays. Decoding builds only what the annotations name."""

import dataclasses
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from ..geometry.volume import Array, Grid
from ..limits import require_voxels

ARRAY_KINDS = "biuf"


def encode(value: Any, arrays: list[Array]) -> Any:
    """What JSON can hold; arrays are appended to `arrays` and named by their index."""
    if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
        index = next((i for i, other in enumerate(arrays) if other is value), len(arrays))
        arrays[index : index + 1] = [value]
        return {"array": index}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple | list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"items": encode(list(value.items()), arrays)}
    if dataclasses.is_dataclass(value):
        fields = {name: encode(getattr(value, name), arrays) for name in _fields(type(value))}
        return {"fields": fields}
    raise TypeError(f"A record cannot hold a {type(value).__name__}")


def decode(data: Any, kind: Any, arrays: list[Array]) -> Any:
    """The value of type `kind`. Other data raises TypeError, LookupError or ValueError."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if kind == Array or origin is np.ndarray:
        return arrays[data["array"]]
    if origin in (Union, UnionType):
        return _first_that_fits(data, parts, arrays)
    if origin is Literal and data in parts:
        return data
    if kind in (NoneType, bool, int, float, str) and type(data) is kind:
        return data
    if kind is float and type(data) is int:
        return float(data)
    if origin is dict:
        return {decode(k, parts[0], arrays): decode(v, parts[1], arrays) for k, v in data["items"]}
    if origin in (tuple, list) and isinstance(data, list):
        kinds = [parts[0]] * len(data) if origin is list or parts[-1] is ... else parts
        return origin(decode(*pair, arrays) for pair in zip(data, kinds, strict=True))
    if isinstance(origin, type) and dataclasses.is_dataclass(origin):
        fields, stored = _fields(origin), dict(data["fields"])
        value = origin(**{name: decode(stored[name], fields[name], arrays) for name in stored})
        if isinstance(value, Grid):
            require_voxels(value.shape, "Its grid")
        return value
    raise TypeError(f"expected {getattr(kind, '__name__', kind)}, found {str(data)[:40]}")


def _first_that_fits(data: Any, kinds: tuple[Any, ...], arrays: list[Array]) -> Any:
    if type(data) in kinds:
        return data
    *others, last = (kind for kind in kinds if kind is not NoneType)
    for kind in others:
        try:
            return decode(data, kind, arrays)
        except (TypeError, LookupError):
            continue
    return decode(data, last, arrays)


def _fields(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}
