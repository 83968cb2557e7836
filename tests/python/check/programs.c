/* Faulty programs in C, with their corrected twins. The first argument names one, and any second
 * corrects it. A finding must name each line that is marked with a "!". */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wherry/wherry.h>

enum { BYTES = 1 << 14 };

static wh_context *context;
static wh_stream *a, *b;
static wh_buffer *data, *pinned;
static char *host, ordinary[BYTES];

static void must(wh_status status)
{
    if (status != WH_OK) {
        fprintf(stderr, "%s\n", wh_error_message());
        exit(1);
    }
}

static void stream_race(bool fixed)
{
    wh_event *filled = NULL;
    must(wh_event_create(context, NULL, &filled));
    must(wh_fill(a, wh_at(data, 0), "x", 1, BYTES)); /* ! */
    must(wh_event_record(filled, a));
    wh_order after = {&filled, fixed, NULL};
    wh_copy_options copy = {sizeof copy, .to.host = ordinary, .from.memory = wh_at(data, 0),
                            .width_bytes = BYTES, .order = &after};
    must(wh_copy_box(b, &copy)); /* ! */
    wh_event_release(filled);
}

static void host_race(bool fixed)
{
    must(wh_download(a, host, wh_at(data, 0), BYTES)); /* ! */
    if (fixed)
        must(wh_stream_synchronize(a));
    ordinary[0] = host[BYTES / 2]; /* ! */
}

static void host_race_in_a_write(bool fixed)
{
    FILE *file = tmpfile();
    must(wh_download(a, host, wh_at(data, 0), BYTES)); /* ! */
    if (fixed)
        must(wh_stream_synchronize(a));
    size_t written = fwrite(host, 1, BYTES, file); /* ! */
    if (written != BYTES || fclose(file) != 0)
        exit(1);
}

static void use_after_free(bool fixed)
{
    wh_buffer *old = NULL, *new = NULL;
    uint64_t address = 0;
    must(wh_buffer_create(context, BYTES, NULL, &old)); /* ! */
    must(wh_buffer_address(old, WH_EXPOSURE_ADDRESS, &address));
    wh_buffer_release(old); /* ! */
    must(wh_buffer_create(context, BYTES, NULL, &new));
    must(wh_upload(a, fixed ? wh_at(new, 0) : wh_address(address), ordinary, BYTES)); /* ! */
    wh_buffer_release(new);
}

static void leak(bool fixed)
{
    static wh_buffer *buffers[2];
    for (int i = 0; i < 2; i++) {
        must(wh_buffer_create(context, 100, NULL, &buffers[i])); /* ! */
        if (fixed)
            wh_buffer_release(buffers[i]);
    }
}

/* The handler of a tripwire must not swallow a real fault. */
static void crash(bool fixed)
{
    static const char constant[] = "x";
    must(wh_download(a, host, wh_at(data, 0), BYTES));
    char *volatile target = fixed ? ordinary : (char *)constant;
    *target = 0;
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(bool fixed);
    } programs[] = {{"stream_race", stream_race},
                    {"host_race", host_race},
                    {"host_race_in_a_write", host_race_in_a_write},
                    {"use_after_free", use_after_free},
                    {"leak", leak},
                    {"crash", crash}};
    must(wh_context_open(NULL, &context));
    must(wh_stream_create(context, NULL, &a));
    must(wh_stream_create(context, NULL, &b));
    must(wh_buffer_create(context, BYTES, NULL, &data));
    must(wh_buffer_create(context, BYTES, WH_OPTIONS(wh_buffer_options, .kind = WH_MEMORY_PINNED),
                          &pinned));
    host = wh_buffer_host(pinned);
    must(wh_upload(a, wh_at(data, 0), ordinary, BYTES));
    must(wh_context_synchronize(context));

    for (size_t i = 0; i < sizeof programs / sizeof *programs; i++)
        if (strcmp(words[1], programs[i].name) == 0)
            programs[i].run(count > 2);

    must(wh_context_synchronize(context));
    wh_buffer_release(data);
    wh_buffer_release(pinned);
    wh_stream_release(a);
    wh_stream_release(b);
    wh_context_release(context);
    return 0;
}
