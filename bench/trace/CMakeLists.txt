add_executable(bench_trace on_wherry.c)
target_link_libraries(bench_trace PRIVATE bench_worker wherry)

# The library again, but for the one hook on a launch's path.
add_library(wherry_unhooked SHARED unhooked_submit.c
            $<FILTER:$<TARGET_OBJECTS:wherry_objects>,EXCLUDE,/core/submit\\.c>)
target_include_directories(wherry_unhooked PUBLIC ${PROJECT_SOURCE_DIR}/include
                           PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(wherry_unhooked PRIVATE -fno-semantic-interposition)
target_link_libraries(wherry_unhooked PRIVATE Threads::Threads ${CMAKE_DL_LIBS} m)
target_link_options(wherry_unhooked PRIVATE -Wl,-Bsymbolic-functions)
add_executable(bench_unhooked on_wherry.c)
target_link_libraries(bench_unhooked PRIVATE bench_worker wherry_unhooked)
