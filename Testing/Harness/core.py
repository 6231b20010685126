"""The real scene and module logics of slicer-core, started as the application starts them."""

from functools import cache
from types import SimpleNamespace

import slicer

LOGICS = {
    "Colors": slicer.vtkMRMLColorLogic,  # The application's adds colour files, absent here.
    "Volumes": slicer.vtkSlicerVolumesLogic,
    "Models": slicer.vtkSlicerModelsLogic,
    "Transforms": slicer.vtkSlicerTransformLogic,
    "Segmentations": slicer.vtkSlicerSegmentationsModuleLogic,
    "Markups": slicer.vtkSlicerMarkupsLogic,
    "Tables": slicer.vtkSlicerTablesLogic,
    "Plots": slicer.vtkSlicerPlotsLogic,
    "Texts": slicer.vtkSlicerTextsLogic,
}


@cache
def start():
    """The one scene of this process, with its application logic and module logics."""
    scene = slicer.vtkMRMLScene()
    files = slicer.vtkDataIOManager()
    files.SetCacheManager(slicer.vtkCacheManager())
    scene.SetDataIOManager(files)
    scene.SetCacheManager(files.GetCacheManager())
    application_logic = slicer.vtkSlicerApplicationLogic()
    application_logic.SetMRMLScene(scene)
    logics = {name: make() for name, make in LOGICS.items()}
    for name, logic in logics.items():
        logic.SetMRMLApplicationLogic(application_logic)
        application_logic.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
    application_logic.SetColorLogic(logics["Colors"])
    logics["Colors"].AddDefaultColorNodes()
    return SimpleNamespace(scene=scene, application_logic=application_logic, logics=logics)


def modules():
    """`slicer.modules`, with each logic at `slicer.modules.<name>.logic()`."""
    return SimpleNamespace(
        **{
            name.lower(): SimpleNamespace(logic=lambda logic=logic: logic)
            for name, logic in start().logics.items()
        }
    )
