find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

set(package ${CMAKE_CURRENT_BINARY_DIR}/wherry)

file(GLOB extension_sources CONFIGURE_DEPENDS ext/*.c ext/opencl/*.c)
Python_add_library(wherry_python MODULE WITH_SOABI ${extension_sources})
target_link_libraries(wherry_python PRIVATE wherry Python::NumPy Threads::Threads m)
target_compile_options(wherry_python PRIVATE -fno-plt)
set_target_properties(wherry_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH "$ORIGIN"
                                               INTERPROCEDURAL_OPTIMIZATION ${WHERRY_LTO})

if(SKBUILD)
  # A wheel holds no links, so the library goes in once, under the name that the extension asks for.
  install(TARGETS wherry_python DESTINATION wherry COMPONENT python)
  install(PROGRAMS $<TARGET_FILE:wherry> DESTINATION wherry RENAME $<TARGET_SONAME_FILE_NAME:wherry>
          COMPONENT python)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/dropin DESTINATION wherry COMPONENT python
          PATTERN __pycache__ EXCLUDE)
else()
  # Links make PYTHONPATH=build/python a package that follows edits to the sources.
  file(GLOB entries CONFIGURE_DEPENDS wherry/*.py wherry/*.pyi wherry/py.typed)
  file(GLOB old_links ${package}/*.py ${package}/*.pyi)
  file(REMOVE ${package}/dropin ${old_links})
  file(MAKE_DIRECTORY ${package})
  foreach(entry IN LISTS entries ITEMS ${PROJECT_SOURCE_DIR}/dropin)
    get_filename_component(name ${entry} NAME)
    file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
  endforeach()
endif()

# wherry.mpi builds these with the user's mpicc.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/wherry/*.h)
file(REMOVE_RECURSE ${package}/mpi_sources)
foreach(source IN LISTS mpi_sources headers)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
  get_filename_component(folder ${path} DIRECTORY)
  if(SKBUILD)
    install(FILES ${source} DESTINATION wherry/mpi_sources/${folder} COMPONENT python)
  else()
    file(MAKE_DIRECTORY ${package}/mpi_sources/${folder})
    file(CREATE_LINK ${source} ${package}/mpi_sources/${path} SYMBOLIC)
  endif()
endforeach()
