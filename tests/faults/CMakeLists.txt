# Fault injection and fuzzing. The linker puts failure.c between the library and the system, so the
# library itself has no switch for it.
add_executable(faults main.c failure.c wrapped.c readers.c test_runtime.c test_readers.c)
target_link_libraries(faults PRIVATE wherry_internal cmocka)
target_compile_definitions(faults PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
foreach(function malloc calloc realloc aligned_alloc strdup strndup vasprintf __vasprintf_chk tsearch
                 mmap pthread_create whi_process_run whi_process_start whi_cl_build)
  target_link_options(faults PRIVATE -Wl,--wrap=${function})
endforeach()
add_dependencies(c_tests faults)

# ThreadSanitizer is slow over so many contexts, and the readers have no threads.
if(CMAKE_C_FLAGS MATCHES "sanitize=thread")
  add_test(NAME faults.runtime COMMAND faults runtime *_memory)
else()
  add_test(NAME faults.runtime COMMAND faults runtime)
  add_test(NAME faults.readers COMMAND faults readers)
  set_tests_properties(faults.readers PROPERTIES TIMEOUT 300 LABELS unit)
endif()
set_tests_properties(faults.runtime PROPERTIES TIMEOUT 300 LABELS unit)
