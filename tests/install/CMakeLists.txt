add_test(NAME install.consumers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh ${PROJECT_BINARY_DIR}
                                        ${PROJECT_VERSION})
add_test(NAME install.symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols.sh $<TARGET_FILE:wherry>)
add_test(NAME install.aarch64 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/aarch64.sh)
set_tests_properties(install.aarch64 PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(install.consumers install.symbols install.aarch64 PROPERTIES TIMEOUT 300 LABELS
                                                                                  install)
if(TARGET wherry_mpi)
  add_test(NAME install.mpi_symbols COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/symbols.sh $<TARGET_FILE:wherry_mpi>)
  set_tests_properties(install.mpi_symbols PROPERTIES TIMEOUT 300 LABELS install)
endif()
