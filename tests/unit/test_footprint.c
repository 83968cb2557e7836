/* The checker's boxes and sets, against a byte-by-byte model. */
#include "observe/check/footprint.h"
#include "scratch.h"

enum { SIZE = 256, ROUNDS = 3000 };

typedef struct sample {
    whi_footprint footprint;
    bool has[SIZE];
} sample;

static sample random_sample(void)
{
    uint64_t start = random_below(16), width = 1 + random_below(6), height = 1 + random_below(4),
             depth = 1 + random_below(3);
    uint64_t pitch = width + random_below(3), slice_rows = height + random_below(2);
    sample made = {whi_footprint_box(start, width, height, depth, pitch, slice_rows)};
    whi_byte_set *set = random_below(3) ? NULL : whi_byte_set_create(SIZE);
    for (uint64_t i = 0; i < width * height * depth; i++) {
        uint64_t row = i / width, at = start + i % width;
        at += (row / height * slice_rows + row % height) * pitch;
        made.has[at] = true;
        assert_true(!set || whi_byte_set_add(set, at, at + 1));
    }
    if (set)
        made.footprint = (whi_footprint){start, SIZE, .set = set};
    return made;
}

static void runs_are_exactly_its_bytes(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        sample one = random_sample();
        bool seen[SIZE] = {0};
        WHI_EACH_RUN (&one.footprint, start, end)
            for (uint64_t at = start; at < end; at++)
                seen[at] = true;
        assert_memory_equal(seen, one.has, SIZE);
        whi_byte_set_free(one.footprint.set);
    }
}

static void meeting_and_covering_agree_with_the_model(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        sample a = random_sample(), b = random_sample();
        uint64_t first_shared = SIZE, offset = SIZE;
        bool covers = true;
        for (uint64_t at = SIZE; at-- > 0;) {
            first_shared = a.has[at] && b.has[at] ? at : first_shared;
            covers &= a.has[at] || !b.has[at];
        }
        bool meet = whi_footprints_meet(&a.footprint, &b.footprint, &offset);
        assert_int_equal(meet ? offset : SIZE, first_shared);
        assert_int_equal(whi_footprint_covers(&a.footprint, &b.footprint), covers);
        whi_byte_set_free(a.footprint.set);
        whi_byte_set_free(b.footprint.set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_are_exactly_its_bytes),
                                       cmocka_unit_test(meeting_and_covering_agree_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
