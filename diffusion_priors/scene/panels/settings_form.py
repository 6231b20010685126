"""A method's advanced settings, built from the fields of its settings class."""

import dataclasses
from typing import Any, Literal, get_args, get_origin, get_type_hints

import qt
from slicer.i18n import tr as _

from .parameters import Parameters, Widget


class SettingsForm:
    def __init__(self, area: Widget, settings: type, parameters: Parameters) -> None:
        self._parameters = parameters
        self._fields = dataclasses.fields(settings)
        self.widgets: dict[str, Widget] = {}
        layout, kinds = qt.QFormLayout(area), get_type_hints(settings)
        layout.setContentsMargins(0, 0, 0, 0)
        for field in self._fields:
            widget = self.widgets[field.name] = _editor(kinds[field.name], field.default)
            widget.objectName = f"setting_{field.name}"
            widget.toolTip = _(field.metadata["help"])
            layout.addRow(_(field.name.replace("_", " ").capitalize()) + ":", widget)
            parameters.bind(widget)

    def values(self) -> dict[str, Any]:
        """A number that may be left to training is None at 0."""
        values = {}
        for field in self._fields:
            value = self._parameters.get(f"setting_{field.name}", field.default)
            values[field.name] = value or None if field.default is None else value
        return values


def _editor(kind: Any, default: Any) -> Widget:
    if kind is bool:
        box = qt.QCheckBox()
        box.checked = default
    elif get_origin(kind) is Literal:
        box = qt.QComboBox()
        box.addItems(list(get_args(kind)))
        box.currentText = default
    else:
        whole = int in (kind, *get_args(kind))
        box = qt.QSpinBox() if whole else qt.QDoubleSpinBox()
        box.maximum = 100_000
        if not whole:
            box.decimals, box.singleStep = 3, 0.1
        if default is None:
            box.specialValueText = _("Automatic")
        box.value = default or 0
    return box
