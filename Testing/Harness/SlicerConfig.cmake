# Stands in for a Slicer build tree. Like Slicer's macros, these install just the listed files,
# all into one folder, and lose any that lies outside the calling directory.

set(Slicer_QTSCRIPTEDMODULES_LIB_DIR lib/qt-scripted-modules)
set(Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR ${Slicer_QTSCRIPTEDMODULES_LIB_DIR})
file(TOUCH ${CMAKE_BINARY_DIR}/Nothing.cmake)
foreach(name USE_FILE EXTENSION_GENERATE_CONFIG EXTENSION_CPACK)
  set(Slicer_${name} ${CMAKE_BINARY_DIR}/Nothing.cmake)
endforeach()
set(BUILD_TESTING ON)
enable_testing()

function(ctkMacroCompilePythonScript)
  cmake_parse_arguments(MY "NO_INSTALL_SUBDIR;WITH_GENERIC_TESTS"
    "NAME;TARGET_NAME;DESTINATION_DIR;INSTALL_DIR" "SCRIPTS;RESOURCES" ${ARGN})
  foreach(file IN LISTS MY_SCRIPTS MY_RESOURCES)
    get_filename_component(folder ${file} DIRECTORY)
    if(NOT file MATCHES "^\\.\\.")
      install(FILES ${file} DESTINATION ${MY_INSTALL_DIR}/${folder})
    endif()
  endforeach()
endfunction()

function(slicerMacroBuildScriptedModule)
  ctkMacroCompilePythonScript(${ARGN} INSTALL_DIR ${Slicer_INSTALL_QTSCRIPTEDMODULES_LIB_DIR})
endfunction()

function(slicer_add_python_unittest keyword script)
  add_test(NAME py_${script} COMMAND Slicer)
endfunction()
