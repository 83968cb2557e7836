/* Sets of bytes, against arrays of flags. */
#include "base/byte_set.h"
#include "scratch.h"

enum { SIZE = 100001, CHUNK = 32 << 10 };

typedef struct both {
    whi_byte_set *set;
    bool flags[SIZE];
} both;

static void fill_at_random(both *made)
{
    *made = (both){whi_byte_set_create(SIZE)};
    for (uint64_t count = random_below(4); count--;) {
        uint64_t start = random_below(2) ? random_below(SIZE) : random_below(4) * CHUNK;
        uint64_t end = start + random_below(random_below(2) ? 130 : SIZE);
        assert_true(whi_byte_set_add(made->set, start, end));
        memset(made->flags + start, true, (end < SIZE ? end : SIZE) - start);
    }
    if (random_below(2))
        whi_byte_set_compact(made->set);
}

static void assert_alike(const both *given)
{
    for (uint64_t at = 0, end; at < SIZE; at = end) {
        const bool *change = memchr(given->flags + at, !given->flags[at], SIZE - at);
        end = change ? (uint64_t)(change - given->flags) : SIZE;
        assert_int_equal(whi_byte_set_find(given->set, at, SIZE, given->flags[at]), at);
        assert_int_equal(whi_byte_set_find(given->set, at, SIZE, !given->flags[at]), end);
    }
}

static void sets_agree_with_flags(void **state)
{
    (void)state;
    static both a, b;
    for (int round = 0; round < 100; round++) {
        fill_at_random(&a);
        fill_at_random(&b);
        assert_alike(&a);
        uint64_t common = SIZE, found = SIZE;
        bool covers = true;
        for (uint64_t at = SIZE; at--;) {
            common = a.flags[at] && b.flags[at] ? at : common;
            covers &= a.flags[at] || !b.flags[at];
            a.flags[at] |= b.flags[at];
        }
        assert_int_equal(whi_byte_set_meet(a.set, b.set, &found), common < SIZE);
        assert_int_equal(found, common);
        assert_int_equal(whi_byte_set_covers(a.set, b.set), covers);
        assert_true(whi_byte_set_add_all(a.set, b.set));
        assert_alike(&a);
        whi_byte_set_free(a.set);
        whi_byte_set_free(b.set);
    }
}

static void a_full_set_shrinks(void **state)
{
    (void)state;
    whi_byte_set *set = whi_byte_set_create(SIZE);
    for (uint64_t at = 1; at < SIZE; at += 2)
        assert_true(whi_byte_set_add(set, at, at + 1));
    assert_in_range(whi_byte_set_compact(set), SIZE / 8, SIZE / 8 + 64);
    for (uint64_t at = 0; at < SIZE; at += 2)
        assert_true(whi_byte_set_add(set, at, at + 1));
    assert_in_range(whi_byte_set_compact(set), 1, 64);
    whi_byte_set_free(set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_agree_with_flags),
                                       cmocka_unit_test(a_full_set_shrinks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
