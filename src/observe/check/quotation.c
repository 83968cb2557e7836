#include "observe/check/quotation.h"

#include "base/file.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_COMPILES = 32, CONTEXT_LINES = 40 };

static whi_site compiles[MOST_COMPILES];

void whi_quotation_note_compile(whi_site site)
{
    size_t at = 0;
    while (at < MOST_COMPILES - 1 && compiles[at] != site)
        at++;
    memmove(compiles + 1, compiles, at * sizeof *compiles);
    compiles[0] = site;
}

/* Each without the white space round it. */
typedef struct line {
    const char *text;
    size_t size;
} line;

typedef struct lines {
    whi_text list;
    const line *at;
    long count;
} lines;

static lines split(const char *text)
{
    lines all = {0};
    for (const char *end = text; *end; text = end + 1) {
        end = strchrnul(text, '\n');
        line each = {text + strspn(text, " \t")};
        for (each.size = (size_t)(end - each.text);
             each.size && strchr(" \t\r", each.text[each.size - 1]);)
            each.size--;
        whi_text_append(&all.list, &each, sizeof each);
    }
    all.at = (const line *)(const void *)all.list.data;
    all.count = (long)(all.list.size / sizeof(line));
    return all;
}

/* The file's line may have quotes and more round it. */
static bool quotes(const lines *file, long at, line wanted)
{
    return at >= 0 && at < file->count &&
           memmem(file->at[at].text, file->at[at].size, wanted.text, wanted.size);
}

/* How many lines near the kernel's `own` are at the same distance from the file's `at`; 0 unless
 * most are. Some may differ, where the program has put values into a template. */
static unsigned likeness(const lines *kernel, long own, const lines *file, long at)
{
    unsigned alike = 0, compared = 0;
    for (long i = own > CONTEXT_LINES ? own - CONTEXT_LINES : 0;
         i < kernel->count && i <= own + CONTEXT_LINES; i++) {
        bool says_something = kernel->at[i].size > 1;
        compared += says_something;
        alike += says_something && quotes(file, at + i - own, kernel->at[i]);
    }
    return 2 * alike > compared ? alike : 0;
}

/* A line's number, or 0 if there is no single best. */
static long best_line(const lines *kernel, long own, const lines *file)
{
    long best = 0;
    unsigned most = 0;
    for (long at = 0; at < file->count; at++) {
        unsigned alike = likeness(kernel, own, file, at);
        if (alike >= most)
            best = alike > most ? at + 1 : 0;
        most = (unsigned)whi_max(most, alike);
    }
    return best;
}

static bool find_near(whi_site site, const lines *kernel, long own, whi_text *place)
{
    const char *name = whi_site_text(site), *colon = strrchr(name, ':');
    whi_path path;
    whi_text text = {0};
    bool is_read = colon && whi_path_set(&path, "%.*s", (int)(colon - name), name) == WH_OK &&
                   whi_file_exists(path.text) && whi_file_read(path.text, &text) == WH_OK;
    lines file = split(is_read ? whi_text_string(&text) : "");
    long number = best_line(kernel, own, &file);
    if (number)
        whi_text_printf(place, "%s:%ld", path.text, number);
    whi_text_free(&file.list);
    whi_text_free(&text);
    return number;
}

bool whi_quotation_find(const char *source, unsigned line_number, whi_site launch, whi_text *place)
{
    lines kernel = split(source);
    bool is_found = find_near(launch, &kernel, (long)line_number - 1, place);
    for (size_t i = 0; !is_found && i < MOST_COMPILES && compiles[i]; i++)
        is_found = find_near(compiles[i], &kernel, (long)line_number - 1, place);
    whi_text_free(&kernel.list);
    return is_found;
}
