cmake_minimum_required(VERSION 3.20)

file(STRINGS include/wherry/types.h version_line REGEX "define WH_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(Wherry VERSION ${version} LANGUAGES C)

option(WHERRY_PYTHON "Build the Python extension" OFF)
set(WHERRY_MPI AUTO CACHE STRING "Build wherry_mpi: ON, OFF, or AUTO for wherever there is an MPI")
option(WHERRY_DEVELOPER "Build tests, examples and benchmarks, with warnings as errors" OFF)

# It takes a twentieth off a small array operation, but makes each rebuild slow.
set(wants_lto OFF)
if(NOT WHERRY_DEVELOPER AND NOT DEFINED WHERRY_LTO)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT wants_lto)
endif()
option(WHERRY_LTO "Optimise across files" ${wants_lto})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wno-missing-field-initializers
                    $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>
                    $<$<BOOL:${WHERRY_DEVELOPER}>:-Werror>)
# The checker and the tracer follow frame pointers to the line that called the library.
add_compile_options(-fno-omit-frame-pointer)
find_package(Threads REQUIRED)

function(embed name folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*)
  add_custom_command(
    OUTPUT ${name}_files.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/${folder} -DNAME=whi_${name}
            -DOUTPUT=${name}_files.c -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS cmake/Embed.cmake ${files}
    VERBATIM)
endfunction()
embed(embedded src/kernel)
embed(page src/observe/trace/page)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/mpi/[^/]*$")
add_library(wherry_generated OBJECT embedded_files.c page_files.c)
target_include_directories(wherry_generated PRIVATE include src)
function(add_objects name)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(${name} PUBLIC include src)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition -fno-plt)
  target_link_libraries(${name} PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
endfunction()

# Unit tests link this archive, to reach what the shared library hides.
add_objects(wherry_objects)
add_library(wherry_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:wherry_generated>)
target_link_libraries(wherry_internal PUBLIC wherry_objects)

add_library(wherry SHARED $<TARGET_OBJECTS:wherry_generated>)
if(WHERRY_LTO)
  add_objects(wherry_lto_objects)
  target_sources(wherry PRIVATE $<TARGET_OBJECTS:wherry_lto_objects>)
  set_target_properties(wherry wherry_lto_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
else()
  target_sources(wherry PRIVATE $<TARGET_OBJECTS:wherry_objects>)
endif()
add_library(Wherry::wherry ALIAS wherry)
target_include_directories(wherry PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:include>)
target_link_libraries(wherry PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
# The library's threads outlive any dlclose.
target_link_options(wherry PRIVATE -Wl,-z,nodelete -Wl,-Bsymbolic-functions)
set_target_properties(wherry PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

include(cmake/Mpi.cmake)
include(cmake/Install.cmake)
if(WHERRY_PYTHON)
  add_subdirectory(python)
endif()
if(WHERRY_DEVELOPER)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
