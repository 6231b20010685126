"""The real scene and module logics of slicer-core, started as the application starts them."""

import sys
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
    "Cameras": slicer.vtkSlicerCamerasModuleLogic,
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
    scene.RegisterNodeClass(slicer.vtkMRMLColorLegendDisplayNode())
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


def attach(monkeypatch, scratch):
    """Put the scene and the logics where the application has them."""
    started = start()
    started.application_logic.SetTemporaryPath(str(scratch))
    started.scene.GetCacheManager().SetRemoteCacheDirectory(str(scratch / "cache"))
    monkeypatch.setattr(slicer, "mrmlScene", started.scene, raising=False)
    monkeypatch.setattr(slicer, "modules", modules(), raising=False)
    return started.scene


def forget():
    """Empty the scene, and drop the product's files that hold this run's stand-ins."""
    start().scene.Clear()
    for name in [name for name in sys.modules if name.startswith("diffusion_priors.scene")]:
        del sys.modules[name]
    if "diffusion_priors" in sys.modules:
        vars(sys.modules["diffusion_priors"]).pop("scene", None)
