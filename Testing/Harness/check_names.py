"""Check the Slicer, CTK and Qt names of the product and of the stand-ins against real source.

    cd Testing; python -m Harness.check_names SLICER_SOURCE CTK_SOURCE

Take the CTK revision that Slicer's SuperBuild/External_CTK.cmake names. It checks that names exist
and that Python can reach them, not what they do. It prints each missing one, and then fails.
"""

import ast
import re
import sys
from pathlib import Path

import slicer
import vtk
from PyQt5 import QtCore, QtGui, QtWidgets

from . import layout, widgets
from .scripted import ROOT

PRODUCT = [*ROOT.glob("Diffusion*/*.py"), *ROOT.glob("diffusion_priors/scene/**/*.py")]
DESIGNER = [*ROOT.glob("Diffusion*/**/*.ui"), *ROOT.glob("diffusion_priors/**/*.ui")]
STAND_INS = {
    **{each.__name__: each for each in (*widgets.STAND_INS, widgets.qMRMLPlotView)},
    "qSlicerLayoutManager": layout.LayoutManager,
    "qMRMLPlotWidget": layout.PlotWidget,
}
# The product gets these from other nodes, without naming their classes.
REACHED = [
    *(f"vtkMRML{name}DisplayNode" for name in ("ColorLegend", "Markups", "Model", "Segmentation")),
    *(f"vtkMRML{name}Node" for name in ("Interaction", "PlotView", "ScriptedModule", "Selection")),
    *("vtkMRMLScene", "vtkSegmentation", "vtkSlicerApplicationLogic", "vtkSlicerModelsLogic"),
    "vtkSlicerSegmentationsModuleLogic",
]
QT = {n: c for part in (QtCore, QtGui, QtWidgets) for n, c in vars(part).items() if n[0] == "Q"}


class Source:
    def __init__(self, slicer_folder, ctk_folder):
        paths = [*ctk_folder.rglob("*"), *slicer_folder.rglob("*")]
        paths += slicer_folder.glob("Base/Python/slicer/*.py")  # Of several util.py, this one.
        self.files = {
            path.name: path
            for path in paths
            if path.suffix in (".h", ".py", ".cxx", ".cpp") and "Testing" not in path.parts
        }
        self.words = {word for name in self.files for word in re.findall(r"\w+", self.text(name))}

    def text(self, name):
        text = self.files[name].read_text("utf-8", "replace") if name in self.files else ""
        return text if name.endswith(".py") else re.sub(r"//.*|/\*(?s:.*?)\*/", "", text)

    def lineage(self, name):
        """The header of a class, and those of its ancestors within the source."""
        header = self.text(name + ".h")
        base = re.search(rf"class [\w ]*\b{name}\s*:\s*public (\w+)", header)
        return [header, *self.lineage(base[1])] if base else [header]

    def vtk_class_has(self, name, member):
        field = re.sub("^(Get|Set)|(On|Off)$", "", member)
        pattern = rf"\b{member}\s*[(,=}}]|Macro\(\s*{field}\s*[,)]"
        return any(re.search(pattern, header) for header in self.lineage(name))

    def qt_class_has(self, name, member):
        """PythonQt sees properties, slots, signals, invokable methods and enumerations."""
        for header in self.lineage(name):
            sections = re.findall(
                r"(?:public (?:slots|Q_SLOTS)|signals|Q_SIGNALS):(.*?)(?=\n\w[\w ]*:\n|\n};)",
                header,
                re.S,
            )
            seen = re.sub(r"\s|const|&", "", "".join(sections))
            if "(" in member:
                method, _, types = member.rstrip(")").partition("(")
                arguments = ",".join(re.escape(each) + r"\w*" for each in types.split(","))
                found = re.search(rf"{method}\({arguments}\)", seen)
            else:
                declared = rf"Q_PROPERTY\s*\(\S+\s+{member}\s|Q_INVOKABLE[^;(]*\b{member}\s*\("
                found = re.search(rf"{declared}|\b{member}\s*= 0x", header) or f"{member}(" in seen
            if found:
                return True
        return False

    def defines(self, file, name):
        return bool(re.search(rf"(def|class) {name}\b|self\.{name} =", self.text(file)))


def dotted_name_exists(source, name):
    match name.split("."):
        case ["slicer", "util" | "i18n" | "ScriptedLoadableModule" as file, member, *_]:
            return source.defines(f"{file}.py", member)
        case ["SampleData", *members]:
            return all(source.defines("SampleData.py", member) for member in members)
        case ["slicer", "app", member, *_]:
            return member == "connect" or source.qt_class_has("qSlicerApplication", member)
        case ["slicer", "modules", module, *_]:
            return f"qslicer{module}module.h" in map(str.lower, source.files)
        case ["slicer", "mrmlScene", *members]:
            return all(vtk_member_exists(source, "vtkMRMLScene", member) for member in members)
        case ["slicer", class_name, *members]:
            there = f"{class_name}.h" in source.files
            return there and all(vtk_member_exists(source, class_name, each) for each in members)
        case ["ctk", class_name, *members]:
            return all(source.qt_class_has(class_name, member) for member in members)
        case ["qt", class_name, *members]:  # Real Qt has it, and Slicer or CTK use it too.
            real = class_name in QT and all(hasattr(QT[class_name], each) for each in members)
            return real and {class_name, *members} <= source.words
    return False


def vtk_member_exists(source, class_name, member):
    ancestors = getattr(slicer, class_name).__mro__
    in_vtk = any(hasattr(vtk, each.__name__) and hasattr(each, member) for each in ancestors)
    return in_vtk or source.vtk_class_has(class_name, member)


def verdicts(source):
    """Each name, and whether the source has it."""
    nodes = [node for path in PRODUCT for node in ast.walk(ast.parse(path.read_text("utf-8")))]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    strings = {node.value for node in nodes if isinstance(node, ast.Constant)}
    designs = "".join(path.read_text("utf-8") for path in DESIGNER)

    inner = {node.value for node in attributes}
    dotted = {ast.unparse(node) for node in attributes if node not in inner}
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            dotted |= {f"{node.module}.{alias.name}" for alias in node.names}
    dotted |= {f"slicer.{name}" for name in re.findall(r"\bvtkMRML\w+", f"{strings} {designs}")}
    dotted = {name for name in dotted if re.fullmatch(r"(slicer|qt|ctk|SampleData)[.\w]+", name)}
    yield from ((name, dotted_name_exists(source, name)) for name in dotted)

    # The type of `x` in `x.Member` is unknown, so every class that might be meant is tried.
    classes = {*REACHED, *re.findall(r"slicer\.(vtk\w+)", " ".join(dotted))}
    imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    members = {node.attr for node in attributes if ast.unparse(node.value) not in imported}
    plain = [getattr(vtk, node.attr) for node in attributes if ast.unparse(node.value) == "vtk"]
    for member in (member for member in members if member[0].isupper()):
        owners = [name for name in classes if hasattr(getattr(slicer, name), member)]
        for name in owners:
            yield f"{name}.{member}", vtk_member_exists(source, name, member)
        if not owners and not any(hasattr(each, member) for each in plain):
            yield member, member in source.words

    # The adapter lets the product use only what real Qt or one of these stand-ins has.
    for name, stand_in in STAND_INS.items():
        members = {*vars(stand_in), *getattr(stand_in, "SIGNALS", ())} - {"SIGNALS"}
        for member in members - set(dir(QtWidgets.QWidget)) | members & {"setLayout"}:
            if member[0] != "_":
                yield f"{name}.{member}", source.qt_class_has(name, member)
    for member in ("moduleName", "resourcePath", "getParameterNode", "delayDisplay", "layout"):
        yield member, source.defines("ScriptedLoadableModule.py", member)
    for field in {node.attr for node in attributes if ast.unparse(node.value) == "module.parent"}:
        yield f"parent.{field}", source.qt_class_has("qSlicerScriptedLoadableModule", field)
    yield "startupCompleted()", source.qt_class_has("qSlicerApplication", "startupCompleted()")


def main(slicer_folder, ctk_folder):
    found = dict(verdicts(Source(Path(slicer_folder), Path(ctk_folder))))
    missing = sorted(name for name, there in found.items() if not there)
    print(*missing, f"{len(found)} names checked, {len(missing)} missing", sep="\n")
    return int(bool(missing))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
