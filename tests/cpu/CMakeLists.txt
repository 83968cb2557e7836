# The cpu device's compiler and executor, with each C++ compiler that is installed.
add_executable(test_cpu main.c rig.c test_compile.c test_faults.c test_modules.c test_rewrites.c
                        test_threads.c test_watch.c)
target_link_libraries(test_cpu PRIVATE wherry_internal cmocka)
target_compile_definitions(test_cpu PRIVATE KERNEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(test_cpu PRIVATE -Wno-psabi)
add_dependencies(c_tests test_cpu)

foreach(compiler clang g)
  find_program(${compiler}_path ${compiler}++)
  add_test(NAME cpu.${compiler}++ COMMAND test_cpu)
  set_tests_properties(cpu.${compiler}++ PROPERTIES TIMEOUT 300 LABELS unit ENVIRONMENT
                                                    WHERRY_CXX=${compiler}++)
  if(NOT ${compiler}_path)
    set_tests_properties(cpu.${compiler}++ PROPERTIES DISABLED ON)
  endif()
endforeach()
