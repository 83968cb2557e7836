cmake_minimum_required(VERSION 3.20)
project(Consumer C CXX)
find_package(Wherry 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)

add_executable(axpy axpy.c)
target_link_libraries(axpy PRIVATE Wherry::wherry)
add_executable(axpy_cpp axpy.cpp)
target_link_libraries(axpy_cpp PRIVATE Wherry::wherry)

if(Wherry_mpi_FOUND)
  add_executable(no_ranks no_ranks.c)
  target_link_libraries(no_ranks PRIVATE Wherry::mpi)
endif()
