/* A growing list of strings, such as a command line. Like whi_text, it remembers running out of
 * memory, so a builder checks once. A zeroed whi_words is empty. */
#ifndef WHI_BASE_WORDS_H
#define WHI_BASE_WORDS_H

#include "base/error.h"

typedef struct whi_words {
    char **at;
    size_t count, capacity;
    bool failed;
} whi_words;

void whi_words_add(whi_words *words, const char *word);
void whi_words_printf(whi_words *words, const char *format, ...) WHI_PRINTF(2);

/* Adds each of `more`, with `prefix` joined to its front. */
void whi_words_add_all(whi_words *words, const char *prefix, const whi_words *more);

/* Adds the pieces of `list`, which may be NULL, that lie between any of the separators. */
void whi_words_split(whi_words *words, const char *list, const char *separators);
bool whi_words_contain(const whi_words *words, const char *word);
bool whi_words_are_same(const whi_words *a, const whi_words *b);

/* Never NULL, and ended by a NULL. */
const char *const *whi_words_list(const whi_words *words);

/* WH_ERROR_MEMORY if any word was lost. */
WH_MUST_USE wh_status whi_words_check(const whi_words *words);
void whi_words_free(whi_words *words);

#endif
