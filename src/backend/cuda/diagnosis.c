#include "backend/cuda/diagnosis.h"

#include "backend/cuda/descriptor.h"
#include "base/scan.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>

static bool holds(const char *line, size_t size, const char *words)
{
    return memmem(line, size, words, strlen(words)) != NULL;
}

static bool is_noise(const char *line, size_t size)
{
    return holds(line, size, "detected in the compilation of") ||
           holds(line, size, "Remark: The warnings can be suppressed");
}

/* Takes descriptors out of a quoted line, and moves the caret under it to match. */
static const char *add_quotation(const char *line, whi_text *tidy)
{
    const char *end = line + strcspn(line, "\n"), *below = whi_next_line(line), *at = line;
    size_t column = strspn(below, " \t"), removed = 0, size = 0;
    for (const char *found; (found = whi_descriptor_find(at, (size_t)(end - at), &size));) {
        whi_text_append(tidy, at, (size_t)(found - at));
        at = found + size;
        if ((size_t)(found - line) < column)
            removed += whi_min(size, column - (size_t)(found - line));
    }
    whi_text_append(tidy, at, (size_t)(below - at));
    return below[column] == '^' ? below + removed : below;
}

/* The wrapper's last brace closes whatever the source left open, so the compiler blames the
 * wrapper. */
static void point_at_open_brace(const whi_tokens *tokens, const char *source_name, whi_text *tidy)
{
    for (uint32_t i = 0; i < tokens->count; i++) {
        const whi_token *token = &tokens->at[i];
        if (whi_token_is(token, "{") && !token->in_directive && token->match == WHI_NO_TOKEN)
            whi_text_printf(tidy, "%s(%u): note: a \"{\" on this line is never closed\n",
                            source_name, token->line);
    }
}

void whi_diagnosis_tidy(const char *log, const whi_unit_plan *plan, whi_text *tidy)
{
    const char *source_name = plan->job->options.name;
    size_t start = tidy->size;
    for (const char *line = log; *line;) {
        size_t size = strcspn(line, "\n");
        const char *unit = memmem(line, size, WHI_UNIT_MAIN, strlen(WHI_UNIT_MAIN));
        if (is_noise(line, size)) {
            line = whi_next_line(line);
        } else if (unit) {
            whi_text_add(tidy, source_name);
            line = unit + strlen(WHI_UNIT_MAIN);
        } else {
            line = add_quotation(line, tidy);
        }
    }
    while (tidy->size > start && strchr(" \n", tidy->data[tidy->size - 1]))
        whi_text_truncate(tidy, tidy->size - 1);
    if (tidy->size > start)
        whi_text_add(tidy, "\n");
    if (strstr(log, "At end of source"))
        point_at_open_brace(&plan->sources->files[WHI_FILE_SOURCE]->tokens, source_name, tidy);
}

const char *whi_diagnosis_first_error(const char *log, size_t *size)
{
    for (; *log; log = whi_next_line(log)) {
        *size = strcspn(log, "\n");
        if (*log != ' ' && (holds(log, *size, " error: ") || holds(log, *size, " error #")))
            return log;
    }
    *size = 0;
    return log;
}

bool whi_diagnosis_suspects_scan(const char *log)
{
    size_t size = 0;
    const char *error = whi_diagnosis_first_error(log, &size);
    return !holds(error, size, "catastrophic error") && !holds(error, size, "fatal error");
}

/* True of the braces of a namespace or of extern "C". */
static bool opens_a_scope(const whi_tokens *tokens, uint32_t brace)
{
    const whi_token *last = whi_token_at(tokens, brace - 1);
    return last->kind == WHI_TOKEN_STRING || whi_token_is(last, "namespace") ||
           whi_token_is(whi_token_at(tokens, brace - 2), "namespace");
}

/* The first token of the outermost declaration that holds the line's last token. */
static uint32_t declaration_on(const whi_tokens *tokens, unsigned long line)
{
    uint32_t at = WHI_NO_TOKEN;
    for (uint32_t i = 0; i < tokens->count && tokens->at[i].line <= line; i++)
        if (tokens->at[i].line == line && !tokens->at[i].in_directive)
            at = i;
    if (at == WHI_NO_TOKEN)
        return at;
    if (tokens->at[at].match < at)
        at = tokens->at[at].match;
    while (tokens->at[at].parent != WHI_NO_TOKEN && !opens_a_scope(tokens, tokens->at[at].parent))
        at = tokens->at[at].parent;
    for (uint32_t before = whi_token_previous(tokens, at);
         before != WHI_NO_TOKEN && !whi_token_in(&tokens->at[before], "; { }");
         before = whi_token_previous(tokens, at))
        at = before;
    return at;
}

/* NVRTC is told to take a function without annotations as device code, but it may be the host's. */
static bool is_in_plain_function(const whi_tokens *tokens, unsigned long line)
{
    bool is_function = false;
    for (uint32_t at = declaration_on(tokens, line);
         at < tokens->count && !whi_token_in(&tokens->at[at], "; {");
         at = whi_token_next(tokens, at)) {
        const whi_token *token = &tokens->at[at];
        if (whi_token_in(token, "__global__ __device__ __constant__ __shared__"))
            return false;
        is_function |= whi_token_is(token, "(");
    }
    return is_function;
}

static bool lies_in_host_code(const char *error, const whi_unit_plan *plan)
{
    for (uint32_t i = 0; i < plan->sources->count; i++) {
        const whi_source_file *file = plan->sources->files[i];
        const char *path = i == WHI_FILE_SOURCE ? plan->job->options.name : file->path;
        size_t size = path ? strlen(path) : 0;
        if (path && strncmp(error, path, size) == 0 && error[size] == '(')
            return is_in_plain_function(&file->tokens, strtoul(error + size + 1, NULL, 10));
    }
    return false;
}

static bool host_may_have(const char *name)
{
    whi_path path;
    return !strchr(name, '.') || whi_setting("CPATH") || whi_setting("CPLUS_INCLUDE_PATH") ||
           (whi_path_set(&path, "/usr/include/%s", name) == WH_OK && whi_file_exists(path.text)) ||
           (whi_path_set(&path, "/usr/local/include/%s", name) == WH_OK &&
            whi_file_exists(path.text));
}

/* A header in quotes that the host lacks too is a plain mistake. */
static bool misses_users_header(const char *error, size_t size, const whi_sources *sources)
{
    for (uint32_t i = 0; i < sources->count; i++)
        for (uint32_t j = 0; j < sources->files[i]->include_count; j++) {
            const whi_include *include = &sources->files[i]->includes[j];
            const whi_token *header = &sources->files[i]->tokens.at[include->token];
            if (*header->text == '"' && memmem(error, size, header->text, header->size))
                return !host_may_have(include->name);
        }
    return false;
}

static bool is_exotic_name(const whi_token *token)
{
    for (uint32_t i = 0; token->kind == WHI_TOKEN_NAME && i < token->size; i++)
        if ((unsigned char)token->text[i] >= 0x80 || token->text[i] == '$')
            return true;
    return false;
}

/* typeof, ({ ... }), a ?: b, case 1 ... 3, {.x = 1}, (T){...} and names beyond ASCII: nvcc takes
 * them from gcc. */
static bool starts_gnu_extension(const whi_tokens *tokens, uint32_t at)
{
    const whi_token *before = whi_token_at(tokens, at - 1), *token = &tokens->at[at];
    const whi_token *next = &token[1];
    if (whi_token_is(token, "(") &&
        (before->kind != WHI_TOKEN_NAME || whi_token_is(before, "return")))
        return whi_token_is(next, "{") ||
               (whi_token_in(before, "= return ( ,") && token->match != WHI_NO_TOKEN &&
                whi_token_is(whi_token_at(tokens, token->match + 1), "{"));
    return is_exotic_name(token) || whi_token_in(token, "typeof __typeof __typeof__") ||
           (whi_token_is(token, "?") && whi_token_is(next, ":")) ||
           (whi_token_is(before, "case") && whi_token_is(next, "...")) ||
           (whi_token_is(token, "{") && whi_token_is(next, "."));
}

static bool uses_gnu_extension(const whi_sources *sources)
{
    for (uint32_t i = 0; i < sources->count; i++)
        for (uint32_t at = 0; at < sources->files[i]->tokens.count; at++)
            if (starts_gnu_extension(&sources->files[i]->tokens, at))
                return true;
    return false;
}

bool whi_diagnosis_calls_for_nvcc(const char *log, const whi_unit_plan *plan,
                                  const whi_toolkit *toolkit)
{
    static const char *const signs[] = {"JIT mode", "host function", "namespace \"std\" has no",
                                        /* Names from gcc and the host's C library. */
                                        "identifier \"__builtin_", "_MAX__\" is undefined",
                                        "_MIN__\" is undefined", "identifier \"M_",
                                        "identifier \"FP_", "identifier \"alloca\""};
    size_t size = 0;
    const char *error = whi_diagnosis_first_error(log, &size);
    if (holds(error, size, "open source file"))
        return !misses_users_header(error, size, plan->sources);
    for (size_t i = 0; i < WHI_COUNT(signs); i++)
        if (holds(error, size, signs[i]))
            return true;
    for (size_t i = 0; i < toolkit->include_dirs.count; i++)
        if (whi_starts_with(error, toolkit->include_dirs.at[i]))
            return true;
    return lies_in_host_code(error, plan) || (size && uses_gnu_extension(plan->sources));
}
