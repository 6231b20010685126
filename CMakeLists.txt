cmake_minimum_required(VERSION 3.20.6...3.28.0 FATAL_ERROR)

project(DiffusionPriors)

# The empty addresses are filled in at publication: see Docs/publishing.md.
set(EXTENSION_HOMEPAGE "")
set(EXTENSION_CONTRIBUTORS "The Diffusion Priors contributors")
set(EXTENSION_DESCRIPTION "Learn a structure's shape from a few dozen labelled scans, segment new scans with diffusion-map and diffusion-wavelet priors, and compare shapes between groups.")
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE ${CMAKE_CURRENT_SOURCE_DIR}/LICENSE)
set(EXTENSION_README_FILE ${CMAKE_CURRENT_SOURCE_DIR}/README.md)

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(DiffusionShapePrior)
add_subdirectory(DiffusionWaveletPrior)

# The library goes beside the modules. It is globbed, as a file left off a list goes unnoticed.
file(GLOB_RECURSE library_scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  diffusion_priors/*.py
  )
file(GLOB_RECURSE library_resources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  diffusion_priors/*.html
  diffusion_priors/*.ui
  )
ctkMacroCompilePythonScript(
  TARGET_NAME DiffusionPriorsLibrary
  SCRIPTS "${library_scripts}"
  RESOURCES "${library_resources}"
  DESTINATION_DIR ${CMAKE_BINARY_DIR}/${Slicer_QTSCRIPTEDMODULES_LIB_DIR}
  INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR}
  NO_INSTALL_SUBDIR
  )

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
