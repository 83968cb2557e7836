# wherry_mpi is written on the public API, and borrows only these parts of src/base.
file(GLOB mpi_sources CONFIGURE_DEPENDS src/mpi/*.[ch] src/base/error.[ch] src/base/hash.[ch]
     src/base/thread.[ch] src/base/util.[ch])

# A wheel carries the sources instead, since it cannot know the MPI that it will meet.
if(SKBUILD)
  return()
elseif(NOT WHERRY_MPI)
  message(STATUS "Leaving wherry_mpi out, since WHERRY_MPI is off")
  return()
endif()
if(WHERRY_MPI STREQUAL AUTO)
  find_package(MPI 3.0 QUIET COMPONENTS C)
else()
  find_package(MPI 3.0 REQUIRED COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(WARNING "Leaving wherry_mpi out, since there is no MPI. Name your mpicc in MPI_C_COMPILER, "
                  "or set WHERRY_MPI to OFF.")
  return()
endif()

add_library(wherry_mpi SHARED ${mpi_sources})
add_library(Wherry::mpi ALIAS wherry_mpi)
target_include_directories(wherry_mpi PRIVATE src)
target_link_libraries(wherry_mpi PUBLIC wherry $<BUILD_INTERFACE:MPI::MPI_C> PRIVATE Threads::Threads)
# MPI_Finalize calls into the library, even after a dlclose.
target_link_options(wherry_mpi PRIVATE -Wl,-z,nodelete)
set_target_properties(wherry_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi
                                            INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
