#include "faults.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 2)
        cmocka_set_test_filter(argv[2]);
    if (argc > 1 && strcmp(argv[1], "runtime") == 0)
        return test_runtime();
    if (argc > 1 && strcmp(argv[1], "readers") == 0)
        return test_readers(argc > 3 ? strtoull(argv[3], NULL, 10) : 1,
                            argc > 4 ? strtoull(argv[4], NULL, 10) : 0);
    fprintf(stderr, "usage: faults runtime [TEST] | readers [TEST [SEED [SECONDS]]]\n");
    return 2;
}
