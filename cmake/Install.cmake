include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Wherry)
install(TARGETS wherry EXPORT Wherry INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/wherry TYPE INCLUDE PATTERN mpi.h EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/wherry)

install(EXPORT Wherry NAMESPACE Wherry:: FILE WherryTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/WherryConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(WherryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/WherryConfigVersion.cmake DESTINATION ${package_dir})

# Paths start from the file's own place, so that `cmake --install --prefix` and moving both work.
file(RELATIVE_PATH to_include_dir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/wherry.pc.in wherry.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/wherry.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET wherry_mpi)
  install(TARGETS wherry_mpi EXPORT WherryMpi)
  install(EXPORT WherryMpi NAMESPACE Wherry:: FILE WherryMpiTargets.cmake DESTINATION ${package_dir})
  install(FILES include/wherry/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/wherry)
  configure_file(cmake/wherry_mpi.pc.in wherry_mpi.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/wherry_mpi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
