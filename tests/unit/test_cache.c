#include "scratch.h"

#include "core/cache.h"
#include "core/cache_key.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static whi_text view(const char *string)
{
    return (whi_text){(char *)string, strlen(string)};
}

static whi_cache open_cache(const char *folder)
{
    whi_cache cache;
    assert_ok(whi_cache_open(folder, &cache));
    return cache;
}

/* The image depends on the key, so any mix-up of entries shows. */
static void make_image(const char *key, whi_text *image)
{
    while (image->size < 10000)
        whi_text_add(image, key);
}

static void store(const whi_cache *cache, const char *key)
{
    whi_text image = {0}, key_text = view(key), log = view("a warning");
    make_image(key, &image);
    whi_cache_store(cache, &key_text, &image, &log);
    whi_text_free(&image);
}

typedef enum outcome { MISS, HIT, WRONG } outcome;

static outcome load(const whi_cache *cache, const char *key)
{
    whi_text image = {0}, log = {0}, expected = {0}, key_text = view(key);
    make_image(key, &expected);
    outcome result = whi_cache_load(cache, &key_text, &image, &log) ? HIT : MISS;
    if (result == HIT ? strcmp(image.data, expected.data) != 0 || strcmp(log.data, "a warning") != 0
                      : image.size != 0)
        result = WRONG;
    whi_text_free(&image);
    whi_text_free(&log);
    whi_text_free(&expected);
    return result;
}

static size_t find_entries(whi_path *first)
{
    glob_t found = {0};
    if (glob("cache/????????????????.wherry*", 0, NULL, &found) == 0)
        assert_ok(whi_path_set(first, "%s", found.gl_pathv[0]));
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void entries_come_back(void **state)
{
    (void)state;
    whi_cache cache = open_cache("new folder/é");
    assert_int_equal(load(&cache, "one"), MISS);
    store(&cache, "one");
    assert_int_equal(load(&cache, "one"), HIT);
    assert_int_equal(load(&cache, "two"), MISS);
}

static void damage_is_a_miss(void **state)
{
    (void)state;
    whi_cache cache = open_cache("cache");
    whi_path path;
    whi_text entry = {0};
    store(&cache, "key");
    assert_int_equal(find_entries(&path), 1);
    assert_ok(whi_file_read(path.text, &entry));
    for (int round = 0; round < 400; round++) {
        uint32_t at = random_below(round % 2 ? 40 : (uint32_t)entry.size);
        char flip = (char)(round % 3 ? 1 + random_below(255) : 0);
        entry.data[at] ^= flip;
        assert_ok(whi_file_write(path.text, entry.data, flip ? entry.size : at));
        entry.data[at] ^= flip;
        assert_int_equal(load(&cache, "key"), MISS);
    }
    store(&cache, "key");
    assert_int_equal(load(&cache, "key"), HIT);
    whi_text_free(&entry);
}

static void an_entry_under_the_wrong_name_is_a_miss(void **state)
{
    (void)state;
    whi_cache cache = open_cache("cache");
    whi_path of_one, of_two;
    store(&cache, "one");
    assert_int_equal(find_entries(&of_one), 1);
    assert_int_equal(rename(of_one.text, "aside"), 0);
    store(&cache, "two");
    assert_int_equal(find_entries(&of_two), 1);
    assert_int_equal(rename("aside", of_two.text), 0);
    assert_int_equal(load(&cache, "two"), MISS);
}

static void unusable_folders_are_misses(void **state)
{
    (void)state;
    put_file("file", "");
    whi_cache cache = open_cache("file/cache");
    store(&cache, "key");
    assert_int_equal(load(&cache, "key"), MISS);

    cache = open_cache("cache");
    store(&cache, "key");
    assert_int_equal(chmod("cache", 0777), 0);
    int kept = dup(STDERR_FILENO), said = open("said", O_WRONLY | O_CREAT, S_IRWXU);
    dup2(said, STDERR_FILENO);
    open_cache("cache");
    cache = open_cache("cache");
    dup2(kept, STDERR_FILENO);
    close(kept);
    close(said);
    assert_int_equal(load(&cache, "key"), MISS);

    whi_text text = {0};
    assert_ok(whi_file_read("said", &text));
    assert_contains(text.data, "other users can write");
    assert_ptr_equal(strchr(text.data, '\n'), text.data + text.size - 1);
    whi_text_free(&text);
}

static void the_environment_chooses_the_folder(void **state)
{
    (void)state;
    unsetenv("WHERRY_CACHE_DIR");
    setenv("XDG_CACHE_HOME", scratch_folder.text, 1);
    open_cache(NULL);
    assert_int_equal(access("wherry", F_OK), 0);
    setenv("WHERRY_CACHE_DIR", "named", 1);
    open_cache(NULL);
    assert_int_equal(access("named", F_OK), 0);

    whi_cache cache;
    setenv("WHERRY_CACHE_MAX_MIB", "lots", 1);
    assert_fails(whi_cache_open(NULL, &cache), WH_ERROR_VALUE, "WHERRY_CACHE_MAX_MIB");
    unsetenv("WHERRY_CACHE_MAX_MIB");
}

enum { ENTRY_ROOM = 12 << 10 };

static void the_least_recently_used_go_first(void **state)
{
    (void)state;
    whi_cache cache = open_cache("cache");
    cache.max_bytes = 12 * ENTRY_ROOM;
    put_file("cache/the user's own", "");
    store(&cache, "favourite");
    char key[16];
    whi_path path;
    for (int i = 0; i < 30; i++) {
        (void)snprintf(key, sizeof key, "key %d", i);
        store(&cache, key);
        assert_in_range(find_entries(&path), 1, 12);
        usleep(5000); /* File times are coarse. */
        assert_int_equal(load(&cache, "favourite"), HIT);
    }
    assert_int_equal(load(&cache, "key 0"), MISS);
    assert_int_equal(load(&cache, "key 29"), HIT);
    assert_true(whi_file_exists("cache/the user's own"));
}

static int churn(int worker)
{
    whi_cache cache = open_cache("cache");
    cache.max_bytes = 8 * ENTRY_ROOM;
    int hits = 0;
    for (int i = 0; i < 150; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "key %d", (i / 3 + worker) % 12);
        outcome result = load(&cache, key);
        if (result == WRONG)
            return 1;
        if (result == MISS)
            store(&cache, key);
        hits += result == HIT;
    }
    return hits ? 0 : 2;
}

static void sixteen_processes_share_one_cache(void **state)
{
    (void)state;
    enum { WORKERS = 16 };
    for (int i = 0; i < WORKERS; i++)
        if (fork() == 0)
            _exit(churn(i));
    for (int i = 0; i < WORKERS; i++) {
        int status = -1;
        assert_true(wait(&status) > 0);
        assert_int_equal(status, 0);
    }
    whi_path path;
    assert_in_range(find_entries(&path), 1, 12);
}

static void writers_that_are_killed_leave_nothing_wrong(void **state)
{
    (void)state;
    enum { WRITERS = 16 };
    whi_cache cache = open_cache("cache");
    cache.max_bytes = 8 * ENTRY_ROOM;
    pid_t writers[WRITERS];
    /* The size limit kills half of them exactly in the middle of an entry. */
    for (int i = 0; i < WRITERS; i++) {
        if ((writers[i] = fork()) != 0)
            continue;
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        if (i % 2)
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){500 * i, 500 * i});
        for (;; usleep(100))
            store(&cache, "key");
    }
    for (int i = WRITERS - 1; i >= 0; i--) {
        int status = 0;
        if (i % 2 == 0)
            kill(writers[i], SIGKILL);
        assert_int_equal(waitpid(writers[i], &status, 0), writers[i]);
        assert_int_equal(WTERMSIG(status), i % 2 ? SIGXFSZ : SIGKILL);
        assert_int_not_equal(load(&cache, "key"), WRONG);
    }
    for (int i = 0; i < 8; i++)
        store(&cache, "key");
    assert_int_equal(load(&cache, "key"), HIT);
    assert_in_range(find_entries(&(whi_path){0}), 1, 3 * 8); /* a draft takes a block at least */
}

static void a_full_disk_is_a_miss_and_keeps_the_old_entries(void **state)
{
    (void)state;
    whi_cache cache = open_cache("cache");
    store(&cache, "old");
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
    store(&cache, "old");
    store(&cache, "new");
    setrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_DFL);
    assert_int_equal(load(&cache, "old"), HIT);
    assert_int_equal(load(&cache, "new"), MISS);
    assert_int_equal(find_entries(&(whi_path){0}), 1);
}

static void a_read_only_cache_still_serves(void **state)
{
    (void)state;
    enum { NOBODY = 65534 };
    /* Root can write anywhere. */
    bool is_root = geteuid() == 0;
    assert_int_equal(chmod(".", 0777), 0);
    assert_true(!is_root || seteuid(NOBODY) == 0);
    whi_cache cache = open_cache("cache");
    store(&cache, "old");
    chmod("cache", 0500);
    store(&cache, "new");
    outcome old = load(&cache, "old"), added = load(&cache, "new");
    chmod("cache", 0700);
    assert_true(!is_root || seteuid(0) == 0);
    assert_int_equal(old, HIT);
    assert_int_equal(added, MISS);
}

static void an_entry_that_others_can_write_is_a_miss(void **state)
{
    (void)state;
    whi_cache cache = open_cache("cache");
    whi_path path;
    store(&cache, "key");
    assert_int_equal(find_entries(&path), 1);
    assert_int_equal(chmod(path.text, 0666), 0);
    assert_int_equal(load(&cache, "key"), MISS);
    store(&cache, "key");
    assert_int_equal(load(&cache, "key"), HIT);
}

static const char *compiler_version = "1";

static wh_status identify(const whi_compile_job *job, whi_text *identity)
{
    (void)job;
    whi_text_add(identity, compiler_version);
    return WH_OK;
}

static whi_text last_key;

/* Whether the job's key differs from the one before. */
static bool key_changed(const whi_compile_job *job)
{
    whi_text key = {0};
    assert_ok(whi_cache_key(&(whi_compiler){identify}, job, &key));
    bool changed = key.size != last_key.size || memcmp(key.data, last_key.data, key.size) != 0;
    whi_text_free(&last_key);
    last_key = key;
    return changed;
}

static const char *const none[] = {NULL};

static whi_compile_job job_for(const char *source)
{
    static const char *const folders[] = {"near é", "far", NULL};
    return (whi_compile_job){
        "sm_90",
        source,
        {.name = "k.cu", .options = none, .include_dirs = folders, .instances = none}};
}

static void the_key_holds_the_whole_job(void **state)
{
    (void)state;
    whi_compile_job job = job_for("int a;");
    assert_true(key_changed(&job));
    assert_false(key_changed(&job));
    job.source = "int b;";
    assert_true(key_changed(&job));
    job.target = "sm_80";
    assert_true(key_changed(&job));
    job.options.flags = WH_COMPILE_EXTERN_C;
    assert_true(key_changed(&job));
    job.options.options = LIST("-DA");
    assert_true(key_changed(&job));
    job.options.instances = job.options.options;
    job.options.options = none;
    assert_true(key_changed(&job));
    compiler_version = "2";
    assert_true(key_changed(&job));
}

static void the_key_follows_headers(void **state)
{
    (void)state;
    whi_compile_job job = job_for("#include <a.h>\n#if __has_include(\"optional.h\")\n#endif");
    job.options.options = LIST("-include", "first.h");
    put_file("far/a.h", "#include \"sub/b.h\"");
    put_file("far/sub/b.h", "#include \"../a.h\"\n#include \"c.h\"");
    put_file("far/c.h", "1");
    assert_true(key_changed(&job));
    put_file("far/unrelated.h", "");
    put_file("far/c.h", "1");
    assert_false(key_changed(&job));

    static const char *const changes[] = {"far/c.h",        "near é/c.h", "far/sub/c.h",
                                          "far/optional.h", "first.h",    "near é/a.h"};
    for (size_t i = 0; i < WHI_COUNT(changes); i++) {
        put_file(changes[i], "2");
        assert_true(key_changed(&job));
        assert_true(last_key.size > 0);
    }
}

static void a_header_that_cannot_be_known_gives_no_key(void **state)
{
    (void)state;
    put_file("far/a.h", "#include NAME");
    static const char *const sources[] = {"#include <a.h>", "#include_next <b.h>",
                                          "#if __has_include(NAME)\n#endif"};
    for (size_t i = 0; i < WHI_COUNT(sources); i++) {
        whi_compile_job job = job_for(sources[i]);
        key_changed(&job);
        assert_int_equal(last_key.size, 0);
    }
    whi_text_free(&last_key);
}

int main(void)
{
    unsetenv("WHERRY_CACHE_MAX_MIB");
    const struct CMUnitTest tests[] = {
        scratch_test(entries_come_back),
        scratch_test(damage_is_a_miss),
        scratch_test(an_entry_under_the_wrong_name_is_a_miss),
        scratch_test(unusable_folders_are_misses),
        scratch_test(the_environment_chooses_the_folder),
        scratch_test(the_least_recently_used_go_first),
        scratch_test(sixteen_processes_share_one_cache),
        scratch_test(writers_that_are_killed_leave_nothing_wrong),
        scratch_test(a_full_disk_is_a_miss_and_keeps_the_old_entries),
        scratch_test(a_read_only_cache_still_serves),
        scratch_test(an_entry_that_others_can_write_is_a_miss),
        scratch_test(the_key_holds_the_whole_job),
        scratch_test(the_key_follows_headers),
        scratch_test(a_header_that_cannot_be_known_gives_no_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
