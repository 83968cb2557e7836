add_executable(bench_trace on_wherry.c launches.c)
target_link_libraries(bench_trace PRIVATE bench_worker wherry ${CMAKE_DL_LIBS})
target_compile_definitions(bench_trace PRIVATE UNHOOKED_LAUNCHES="$<TARGET_FILE:bench_unhooked>")
add_dependencies(bench_trace bench_unhooked)

# The library again, but for the one hook on a launch's path.
set(objects wherry_objects)
if(WHERRY_LTO)
  set(objects wherry_lto_objects)
endif()
add_library(wherry_unhooked SHARED unhooked_submit.c $<TARGET_OBJECTS:wherry_generated>
            $<FILTER:$<TARGET_OBJECTS:${objects}>,EXCLUDE,/core/submit\\.c>)
set_target_properties(wherry_unhooked PROPERTIES INTERPROCEDURAL_OPTIMIZATION "${WHERRY_LTO}")
target_include_directories(wherry_unhooked PUBLIC ${PROJECT_SOURCE_DIR}/include
                           PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(wherry_unhooked PRIVATE -fno-semantic-interposition -fno-plt)
target_link_libraries(wherry_unhooked PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(wherry_unhooked PRIVATE -Wl,-Bsymbolic-functions)
add_library(bench_unhooked MODULE launches.c)
target_link_libraries(bench_unhooked PRIVATE bench_worker wherry_unhooked)
