"""The base of every tab, and the small chores of filling widgets."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from stat import S_ISREG
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ...study.report import REPORT
from ..nodes import Node
from .bench import Bench
from .parameters import Widget

HERE = Path(__file__).parent
_WIDEST_COLUMN = 220


class Panel:
    def __init__(self, bench: Bench, designer_file: str | Path) -> None:
        self.bench, self.parameters = bench, bench.parameters
        self.widget = slicer.util.loadUI(str(designer_file))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self._tips: dict[str, str] = {}
        self._shown: dict[str, Any] = {}

    def refresh(self) -> None:
        """Show the bench's state. It follows every change, so it must be quick."""

    def forget_scene(self) -> None:
        """The scene is closing, or the module is being unloaded."""

    def exhibit(self) -> Node | None:
        """The model that takes the result's place in the 3D view while this tab is open."""
        return None

    def on(self, widget: Widget, action: Callable[[], Any], signal: str = "clicked()") -> None:
        widget.connect(signal, self.guarded(action))

    def guarded(self, action: Callable[[], Any]) -> Callable[[], None]:
        """The action as a slot that shows its errors, which Qt would only print."""

        def slot() -> None:
            with self.bench.errors_shown():
                action()

        return slot

    def enable(self, widget: Widget, *reasons: object, during_job: bool = False) -> None:
        """Switch a widget on, or off with the first reason that holds as its tooltip."""
        tip = self._tips.setdefault(widget.objectName, widget.toolTip)
        busy = self.bench.job and not during_job and _("Wait for the running work, or cancel it.")
        reason = next(filter(None, (busy, *reasons)), None)
        widget.enabled = reason is None
        widget.toolTip = str(reason or tip)

    def is_new(self, widget: Widget, content: object) -> bool:
        """Whether the widget last showed something else."""
        new = widget.objectName not in self._shown or self._shown[widget.objectName] != content
        self._shown[widget.objectName] = content
        return new

    def fill_table(self, table: Widget, rows: Sequence[Sequence[str]]) -> None:
        if not self.is_new(table, rows):
            return
        table.rowCount = len(rows)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                table.setItem(row, column, qt.QTableWidgetItem(cell))
        for column in range(table.columnCount - 1):
            table.resizeColumnToContents(column)
            table.setColumnWidth(column, min(table.columnWidth(column), _WIDEST_COLUMN))

    def fill_box(self, box: Widget, texts: Sequence[str], current: str = "") -> None:
        was_blocked = box.blockSignals(True)
        if self.is_new(box, texts):
            box.clear()
            box.addItems(list(texts))
        box.currentIndex = texts.index(current) if current in texts else 0
        box.blockSignals(was_blocked)

    def fill_ticks(self, view: Widget, texts: Mapping[str, str], ticked: Collection[str]) -> None:
        """A list with a check box for each key."""
        was_blocked = view.blockSignals(True)
        if self.is_new(view, dict(texts)):
            view.clear()
            view.addItems(list(texts.values()))
        for row, key in enumerate(texts):
            view.item(row).setCheckState(qt.Qt.Checked if key in ticked else qt.Qt.Unchecked)
        view.blockSignals(was_blocked)

    def keep_ticks(self, view: Widget) -> None:
        """Keep the keys that are ticked as a parameter."""

        def keep() -> None:
            keys = enumerate(self._shown[view.objectName])
            ticked = [key for row, key in keys if view.item(row).checkState() == qt.Qt.Checked]
            self.parameters.set(view.objectName, ticked)

        self.on(view, keep, "itemChanged(QListWidgetItem*)")

    def bind_folders(self, *edits: Widget) -> None:
        for edit in edits:
            edit.filters = ctk.ctkPathLineEdit.Dirs
        self.parameters.bind(*edits)

    def bind_report(self, button: Widget, edit: Widget) -> None:
        self.on(button, lambda: _open(typed_path(edit) / REPORT))

    def enable_report(self, button: Widget, edit: Widget) -> None:
        there = edit.currentPath and stamp_of(typed_path(edit) / REPORT)
        self.enable(button, not there and _("The folder has no report yet."), during_job=True)


def typed_path(edit: Widget) -> Path:
    # Path.expanduser raises for a name that is still being typed.
    return Path(os.path.expanduser(edit.currentPath))  # noqa: PTH111


def full_path(edit: Widget) -> str | None:
    """What the user typed or chose. A relative path would land wherever Slicer was started."""
    if not edit.currentPath:
        return None
    path = typed_path(edit)
    if not path.is_absolute():
        raise InputError(_("{path}: give the whole path, or browse to it.").format(path=path))
    return str(path)


def stamp_of(path: Path) -> object:
    """Something that changes whenever the file does, or None if there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (path, status.st_ino, status.st_mtime_ns) if S_ISREG(status.st_mode) else None


def _open(path: Path) -> None:
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(path)))
