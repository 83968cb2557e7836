#include "scratch.h"

#include "base/hash.h"
#include "base/process.h"
#include "base/words.h"

#include <signal.h>
#include <sys/stat.h>

static void files_round_trip_under_awkward_names(void **state)
{
    (void)state;
    whi_text text = {0};
    put_file("a b/é/$(x).h", "first");
    assert_ok(whi_file_write("a b/é/$(x).h", "sec\0ond", 7));
    assert_ok(whi_file_read("a b/é/$(x).h", &text));
    assert_int_equal(text.size, 7);
    assert_memory_equal(text.data, "sec\0ond", 7);
    whi_text_free(&text);
}

static void failures_name_the_path(void **state)
{
    (void)state;
    whi_text text = {0};
    put_file("plain", "");
    assert_int_equal(mkfifo("pipe", S_IRWXU), 0);
    assert_fails(whi_file_read("absent", &text), WH_ERROR_NOT_FOUND, "absent");
    assert_fails(whi_file_read("pipe", &text), WH_ERROR_SYSTEM, "not a regular file");
    assert_fails(whi_file_write("absent/file", "", 0), WH_ERROR_NOT_FOUND, "absent/file");
    assert_fails(whi_folder_make("plain"), WH_ERROR_NOT_FOUND, "plain");
    whi_path path;
    assert_fails(whi_path_set(&path, "%*s", PATH_MAX, ""), WH_ERROR_VALUE, "too long");
}

static void removing_a_folder_follows_no_link(void **state)
{
    (void)state;
    put_file("kept/file", "");
    put_file("doomed/deep/file", "");
    assert_int_equal(symlink("../kept", "doomed/link"), 0);
    whi_folder_remove("doomed");
    assert_int_not_equal(access("doomed", F_OK), 0);
    assert_true(whi_file_exists("kept/file"));
}

static void programs_get_their_arguments_untouched(void **state)
{
    (void)state;
    whi_path shell;
    whi_text output = {0};
    int exit_code = 0;
    assert_true(whi_process_find("sh", &shell));
    assert_ok(whi_process_run(
        LIST(shell.text, "-c", "cat; printf '%s' \"$0\"; echo ' said' >&2; exit 3", "a; $HOME *"),
        &output, &exit_code));
    assert_string_equal(output.data, "a; $HOME * said\n");
    assert_int_equal(exit_code, 3);
    assert_fails(whi_process_run(LIST(shell.text, "-c", "kill -KILL $$"), &output, &exit_code),
                 WH_ERROR_SYSTEM, "stopped from outside");

    assert_ok(whi_process_run(LIST(shell.text, "-c", "kill -USR1 $$"), &output, &exit_code));
    assert_int_equal(exit_code, 128 + SIGUSR1);
    assert_false(whi_process_find("./absent", &shell));
    assert_fails(whi_process_run(LIST("./absent"), &output, &exit_code), WH_ERROR_UNAVAILABLE,
                 "./absent");
    whi_text_free(&output);
}

static void every_bit_and_the_size_change_the_hash(void **state)
{
    (void)state;
    unsigned char bytes[21] = {0};
    uint64_t plain = whi_hash(bytes, sizeof bytes, 0);
    assert_int_not_equal(plain, whi_hash(bytes, sizeof bytes - 1, 0));
    assert_int_not_equal(plain, whi_hash(bytes, sizeof bytes, 1));
    for (size_t bit = 0; bit < 8 * sizeof bytes; bit++) {
        bytes[bit / 8] = (unsigned char)(1U << bit % 8);
        assert_in_range(__builtin_popcountll(plain ^ whi_hash(bytes, sizeof bytes, 0)), 12, 52);
        bytes[bit / 8] = 0;
    }
}

static void word_lists_end_with_null(void **state)
{
    (void)state;
    whi_words words = {0};
    assert_null(whi_words_list(&words)[0]);
    for (int i = 0; i < 20; i++)
        whi_words_split(&words, "::a b:c", ":");
    assert_int_equal(words.count, 40);
    assert_string_equal(words.at[38], "a b");
    assert_null(whi_words_list(&words)[40]);
    whi_words_free(&words);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(files_round_trip_under_awkward_names),
        scratch_test(failures_name_the_path),
        scratch_test(removing_a_folder_follows_no_link),
        scratch_test(programs_get_their_arguments_untouched),
        cmocka_unit_test(every_bit_and_the_size_change_the_hash),
        cmocka_unit_test(word_lists_end_with_null),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
