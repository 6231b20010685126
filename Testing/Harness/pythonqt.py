"""PyQt5 objects that behave as Slicer's PythonQt ones, and raise wherever PythonQt misleads."""

import inspect
import sys

import numpy as np
from PyQt5 import QtCore, sip


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    return Wrapped(value) if isinstance(value, sip.simplewrapper) else value


def unwrap(value):
    if isinstance(value, list | tuple):
        return [unwrap(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        raise TypeError(f"PythonQt takes builtin values only, not {type(value).__name__}")
    return value._target if isinstance(value, Wrapped) else value


def _callable(function):
    def call(*arguments):  # No keywords, as in PythonQt.
        return wrap(function(*unwrap(arguments)))

    return call


def _slot(function):
    """PythonQt fills every parameter that it can, defaults too, and drops the other arguments."""
    parameters = inspect.signature(function).parameters.values()
    takes_all = any(each.kind == each.VAR_POSITIONAL for each in parameters)

    def slot(arguments):
        try:
            function(*wrap(list(arguments if takes_all else arguments[: len(parameters)])))
        except Exception:
            sys.excepthook(*sys.exc_info())  # The `app` fixture fails the test on these.

    return slot


class Wrapped:
    def __init__(self, target):
        object.__setattr__(self, "_target", target)

    def _property(self, name):
        if not isinstance(self._target, QtCore.QObject) or name == "singleShot":
            return None  # PythonQt keeps that name for QTimer's static function.
        meta = self._target.metaObject()
        index = meta.indexOfProperty("objectName" if name == "name" else name)
        return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        if found := self._property(name):
            value = found.read(self._target)
            return int(value) if found.isEnumType() else wrap(value)
        member = getattr(self._target, name)
        if isinstance(member, QtCore.pyqtBoundSignal):
            raise AttributeError(f'Connect to {name} by its signature: connect("{name}(...)", f)')
        return _callable(member) if callable(member) else member

    def __setattr__(self, name, value):
        found = self._property(name)
        if found is None or not found.isWritable():
            raise AttributeError(f"{type(self._target).__name__} has no writable property {name}")
        wanted = {"int": int, "bool": bool, "QString": str, "double": (int, float)}
        if not isinstance(unwrap(value), wanted.get(found.typeName(), object)):
            raise TypeError(f"{name} takes {found.typeName()}, not {value!r}")
        if not found.write(self._target, unwrap(value)):
            raise TypeError(f"{name} does not take {value!r}")

    def className(self):
        return self._target.metaObject().className()

    def connect(self, signature, function):
        name, _, types = signature.rstrip(")").partition("(")
        own = getattr(self._target, "SIGNALS", ())
        if signature not in own and self._target.metaObject().indexOfSignal(signature) < 0:
            raise TypeError(f"{self.className()} has no signal {signature}")
        signal, slot = getattr(self._target, name), _slot(function)
        count = len(types.split(",")) if types else 0
        connection = signal.connect(lambda *arguments: slot(arguments[:count]))
        vars(self._target).setdefault("_connections", {})[signature, function] = connection
        return True

    def disconnect(self, signature, function):
        return QtCore.QObject.disconnect(self._target._connections.pop((signature, function)))

    def __eq__(self, other):
        return self._target is unwrap(other)

    def __hash__(self):
        return id(self._target)


class WrappedClass:
    def __init__(self, target):
        self._target = target

    def __call__(self, *arguments):
        return wrap(self._target(*unwrap(arguments)))

    def __getattr__(self, name):
        member = getattr(self._target, name)
        return _callable(member) if callable(member) else member
