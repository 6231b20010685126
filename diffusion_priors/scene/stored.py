"""Files kept in text nodes, so that a saved scene brings its model along."""

import base64
from pathlib import Path

import slicer

from ..errors import InputError
from .nodes import Node, unused_name

KIND = "DiffusionPriors.Kind"
"""The attribute that says what a text node holds: "shape", "wavelet" or "observation"."""


def text_of(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode("ascii")


def write_text(text: str, path: Path) -> Path:
    try:
        path.write_bytes(base64.b64decode(text))
    except ValueError as error:
        raise InputError(f"{path}: its node was edited. Load the file again.") from error
    return path


def add_stored(text: str, name: str, kind: str, *, hidden: bool = False) -> Node:
    node = slicer.vtkMRMLTextNode()  # Made ready first, as selectors judge it when it is added.
    node.SetName(unused_name(name))
    node.SetAttribute(KIND, kind)
    node.SetHideFromEditors(hidden)
    node.SetForceCreateStorageNode(node.CreateStorageNodeAlways)  # Not in the scene's XML.
    node.SetText(text)
    return slicer.mrmlScene.AddNode(node)
