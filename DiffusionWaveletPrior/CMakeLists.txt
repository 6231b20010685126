slicerMacroBuildScriptedModule(
  NAME DiffusionWaveletPrior
  SCRIPTS DiffusionWaveletPrior.py
  RESOURCES
    Resources/Icons/DiffusionWaveletPrior.png
    Resources/UI/DiffusionWaveletPrior.ui
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT DiffusionWaveletPrior.py)
endif()
