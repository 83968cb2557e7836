#include "rig.h"

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return (run_compile_tests() | run_module_tests() | run_thread_tests() | run_fault_tests() |
            run_rewrite_tests() | run_watch_tests()) != 0;
}
