# find_package(Wherry) gives Wherry::wherry, and with COMPONENTS mpi also Wherry::mpi.
include(${CMAKE_CURRENT_LIST_DIR}/WherryTargets.cmake)

if(mpi IN_LIST Wherry_FIND_COMPONENTS AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/WherryMpiTargets.cmake)
  find_package(MPI QUIET)
  set(Wherry_mpi_FOUND ${MPI_FOUND})
  if(MPI_FOUND AND NOT TARGET Wherry::mpi)
    include(${CMAKE_CURRENT_LIST_DIR}/WherryMpiTargets.cmake)
    target_link_libraries(Wherry::mpi INTERFACE $<TARGET_NAME_IF_EXISTS:MPI::MPI_C>
                                                $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
  endif()
endif()

foreach(component IN LISTS Wherry_FIND_COMPONENTS)
  if(Wherry_FIND_REQUIRED_${component} AND NOT Wherry_${component}_FOUND)
    set(Wherry_FOUND FALSE)
    string(CONCAT Wherry_NOT_FOUND_MESSAGE "The component ${component} is missing. The only one is "
                  "mpi, which needs an MPI both when Wherry is built and now.")
  endif()
endforeach()
