"""Files kept in text nodes, so that a saved scene brings its model along."""

import base64
from pathlib import Path

from ..errors import InputError
from .nodes import Node, add_node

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


def add_stored(text: str, name: str, kind: str) -> Node:
    node = add_node("vtkMRMLTextNode", name)
    node.SetAttribute(KIND, kind)
    node.SetForceCreateStorageNode(True)  # In a file of its own, not in the scene's XML.
    node.SetText(text)
    return node
