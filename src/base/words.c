#include "base/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(whi_words *words)
{
    if (words->count + 1 < words->capacity)
        return true;
    size_t capacity = 2 * words->capacity + 16;
    char **at = realloc(words->at, capacity * sizeof *at);
    if (!at)
        return false;
    at[words->count] = NULL;
    words->at = at;
    words->capacity = capacity;
    return true;
}

void whi_words_printf(whi_words *words, const char *format, ...)
{
    char *word = NULL;
    va_list args;
    va_start(args, format);
    if (make_room(words) && vasprintf(&word, format, args) >= 0) {
        words->at[words->count++] = word;
        words->at[words->count] = NULL;
    } else {
        words->failed = true;
    }
    va_end(args);
}

void whi_words_add(whi_words *words, const char *word)
{
    whi_words_printf(words, "%s", word);
}

void whi_words_add_all(whi_words *words, const char *prefix, const whi_words *more)
{
    words->failed |= more->failed;
    for (size_t i = 0; i < more->count; i++)
        whi_words_printf(words, "%s%s", prefix, more->at[i]);
}

void whi_words_split(whi_words *words, const char *list, const char *separators)
{
    while (list && *(list += strspn(list, separators))) {
        size_t size = strcspn(list, separators);
        whi_words_printf(words, "%.*s", (int)size, list);
        list += size;
    }
}

bool whi_words_contain(const whi_words *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->at[i], word) == 0)
            return true;
    return false;
}

bool whi_words_are_same(const whi_words *a, const whi_words *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (strcmp(a->at[i], b->at[i]) != 0)
            return false;
    return a->count == b->count && !a->failed && !b->failed;
}

const char *const *whi_words_list(const whi_words *words)
{
    static const char *const none[] = {NULL};
    return words->at ? (const char *const *)words->at : none;
}

wh_status whi_words_check(const whi_words *words)
{
    return words->failed ? whi_out_of_memory() : WH_OK;
}

void whi_words_free(whi_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->at[i]);
    free(words->at);
    *words = (whi_words){0};
}
