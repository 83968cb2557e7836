#include "source/symbol.h"

#include "base/library.h"
#include "base/scan.h"
#include "base/text.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static char *(*cxa_demangle)(const char *symbol, char *buffer, size_t *size, int *status);

static void load_demangler(void)
{
    static const whi_symbol wanted = {"__cxa_demangle", 0, .optional = true};
    void *library = NULL;
    if ((whi_library_open("libstdc++.so.6", &library) != WH_OK &&
         whi_library_open("libc++abi.so.1", &library) != WH_OK) ||
        whi_library_bind(library, "the C++ library", &wanted, 1, (void *)&cxa_demangle) != WH_OK)
        cxa_demangle = NULL;
}

/* Drops the namespaces that compilers invent for things that are private to a file. */
static void drop_invented_scopes(char *name)
{
    static const char *const starts[] = {"(anonymous namespace)", "_INTERNAL_"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        for (char *at = strstr(name, starts[i]); at; at = strstr(at, starts[i])) {
            const char *end = strstr(at, "::");
            if (end && (at == name || !isalnum((unsigned char)at[-1])))
                memmove(at, end + 2, strlen(end + 2) + 1);
            else
                at++;
        }
}

char *whi_symbol_demangle(const char *symbol)
{
    /* Relocatable CUDA code puts a prefix of its own before a static symbol. */
    if (whi_starts_with(symbol, "__nv_static_") && strstr(symbol, "__Z"))
        symbol = strstr(symbol, "__Z") + 1;
    if (strncmp(symbol, "_Z", 2) != 0)
        return NULL;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_demangler);
    int status = 0;
    char *name = cxa_demangle ? cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    if (name)
        drop_invented_scopes(name);
    return name;
}

/* The partner of the bracket just before `end`, or NULL. */
static const char *opening(const char *start, const char *end, char open, char close)
{
    if (end == start || end[-1] != close)
        return NULL;
    for (int depth = 0; end-- > start;) {
        depth += (*end == close) - (*end == open);
        if (depth == 0)
            return end;
    }
    return NULL;
}

const char *whi_symbol_parameters(const char *demangled)
{
    return opening(demangled, demangled + strlen(demangled), '(', ')');
}

/* "void image::blur<float>(float*)" has start at "image", arguments at "<" and parameters at "(".
 */
typedef struct outline {
    const char *start, *arguments, *parameters, *end;
} outline;

static outline outline_of(const char *text)
{
    outline name = {.parameters = whi_symbol_parameters(text), .end = text + strlen(text)};
    if (!name.parameters)
        name.parameters = name.end;
    name.arguments = opening(text, name.parameters, '<', '>');
    if (!name.arguments)
        name.arguments = name.parameters;
    for (name.start = name.arguments; name.start > text && name.start[-1] != ' ';) {
        const char *open = opening(text, name.start, '<', '>');
        name.start = open ? open : name.start - 1;
    }
    return name;
}

/* A demangler writes the number 4 as 4u or 4ul, to show its type. */
static const char *skip_noise(const char *start, const char *at, const char *end)
{
    const char *digits = at;
    while (digits > start && isdigit((unsigned char)digits[-1]))
        digits--;
    if (digits < at && digits > start && strchr("<, -", digits[-1]))
        while (at < end && strchr("uUlL", *at))
            at++;
    while (at < end && isspace((unsigned char)*at))
        at++;
    return at;
}

static bool reads_as(const char *name, const char *start, const char *end)
{
    const char *name_end = name + strlen(name), *in_name = name, *at = start;
    for (;; in_name++, at++) {
        in_name = skip_noise(name, in_name, name_end);
        at = skip_noise(start, at, end);
        if (in_name == name_end || at == end)
            return in_name == name_end && at == end;
        if (*in_name != *at)
            return false;
    }
}

typedef enum fit { NO_FIT, LACKS_SCOPE, LACKS_ARGUMENTS, FULL_FIT } fit;

static fit fit_of(const char *name, const char *demangled)
{
    outline parts = outline_of(demangled);
    for (const char *start = parts.start; start < parts.arguments; start += 2) {
        if (reads_as(name, start, parts.end) || reads_as(name, start, parts.parameters))
            return start == parts.start ? FULL_FIT : LACKS_SCOPE;
        if (reads_as(name, start, parts.arguments))
            return start == parts.start ? LACKS_ARGUMENTS : LACKS_SCOPE;
        start = strstr(start, "::");
        if (!start)
            break;
    }
    return NO_FIT;
}

static wh_status list_choices(const whi_words *names, const char *name, const char *noun, fit best)
{
    enum { MOST_LISTED = 40 };
    whi_text list = {0};
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        outline parts = outline_of(names->at[i]);
        if (fit_of(name, names->at[i]) == best && count++ < MOST_LISTED)
            whi_text_printf(&list, "%s%.*s", count > 1 ? ", " : "",
                            (int)((best ? parts.end : parts.parameters) - parts.start),
                            parts.start);
    }
    if (count > MOST_LISTED)
        whi_text_printf(&list, " and %zu more", count - MOST_LISTED);
    if (best != NO_FIT)
        whi_error_set(0, "more than one %s is named \"%s\"; ask for one of: %s", noun, name,
                      whi_text_string(&list));
    else
        whi_error_set(0, "the module has no %s named \"%s\"; it has %s", noun, name,
                      count ? whi_text_string(&list) : "none");
    whi_text_free(&list);
    return WH_ERROR_NOT_FOUND;
}

static wh_status choose(const whi_words *names, const char *name, const char *noun, size_t *index)
{
    WHI_TRY(whi_words_check(names));
    fit best = NO_FIT;
    size_t ties = 0;
    for (size_t i = 0; i < names->count; i++) {
        fit candidate = fit_of(name, names->at[i]);
        ties += candidate == best;
        if (candidate > best) {
            best = candidate;
            ties = 0;
            *index = i;
        }
    }
    return best != NO_FIT && !ties ? WH_OK : list_choices(names, name, noun, best);
}

wh_status whi_symbol_find(const whi_words *symbols, const char *name, const char *noun,
                          size_t *index)
{
    for (*index = 0; *index < symbols->count; ++*index)
        if (strcmp(symbols->at[*index], name) == 0)
            return WH_OK;

    whi_words names = {0};
    for (size_t i = 0; i < symbols->count; i++) {
        char *demangled = whi_symbol_demangle(symbols->at[i]);
        whi_words_add(&names, demangled ? demangled : symbols->at[i]);
        free(demangled);
    }
    wh_status status = choose(&names, strncmp(name, "::", 2) ? name : name + 2, noun, index);
    whi_words_free(&names);
    return status;
}
