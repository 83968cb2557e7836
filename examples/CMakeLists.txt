foreach(name axpy heat)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE wherry)
endforeach()

if(TARGET wherry_mpi)
  add_executable(fdtd fdtd.c)
  target_link_libraries(fdtd PRIVATE wherry_mpi m)
endif()
