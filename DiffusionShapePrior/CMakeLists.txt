slicerMacroBuildScriptedModule(
  NAME DiffusionShapePrior
  SCRIPTS DiffusionShapePrior.py
  RESOURCES
    Resources/Icons/DiffusionShapePrior.png
    Resources/UI/DiffusionShapePrior.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT DiffusionShapePrior.py)
endif()
