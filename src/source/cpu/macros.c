#include "source/cpu/macros.h"

#include "base/util.h"
#include "source/edit.h"

#include <ctype.h>
#include <string.h>

enum { MOST_MACROS = 64, MOST_EXPANSION_BYTES = 4096 };

typedef struct macros {
    const whi_tokens *tokens;
    unsigned count;
    uint32_t names[MOST_MACROS];
    bool is_expanding[MOST_MACROS];
} macros;

static bool is_other_macro(const whi_token *name, const char *others)
{
    /* Those that are built in, such as __LINE__ and __has_include, are in no list. */
    const char *word = name->text + strspn(name->text, "_");
    if (word > name->text && (isupper((unsigned char)*word) || strncmp(word, "has_", 4) == 0))
        return true;
    const char *end = others + strlen(others);
    for (const char *at = others; (at = memmem(at, (size_t)(end - at), name->text, name->size));
         at++)
        if (at[-1] == ' ' && at[name->size] == ' ')
            return true;
    return false;
}

/* `count` if the token is none of them. */
static unsigned find(const macros *known, uint32_t at)
{
    const whi_token *all = known->tokens->at;
    unsigned i = 0;
    while (i < known->count && !whi_token_same(&all[known->names[i]], &all[at]))
        i++;
    return i;
}

static void expand(macros *known, uint32_t at, whi_text *out)
{
    unsigned macro = find(known, at);
    whi_text_add(out, " ");
    if (macro == known->count || known->is_expanding[macro]) {
        whi_tokens_spell(known->tokens, at, at + 1, out);
        return;
    }
    known->is_expanding[macro] = true;
    for (at = known->names[macro] + 1; known->tokens->at[at].kind != WHI_TOKEN_DIRECTIVE_END &&
                                       out->size < MOST_EXPANSION_BYTES && !out->failed;
         at++)
        expand(known, at, out);
    known->is_expanding[macro] = false;
}

static bool read_directive(macros *known, uint32_t hash)
{
    const whi_token *start = &known->tokens->at[hash],
                    *name = whi_token_at(known->tokens, hash + 2);
    if (known->tokens->at[start->match].line != start->line)
        return false;
    if (whi_token_is_directive(known->tokens, hash, "pragma"))
        return whi_token_is(name, "unroll");
    if (!whi_token_is_directive(known->tokens, hash, "define") || name->kind != WHI_TOKEN_NAME ||
        *name->text == '_' || !isspace((unsigned char)name->text[name->size]) ||
        find(known, hash + 2) < known->count || known->count == MOST_MACROS)
        return false;
    known->names[known->count++] = hash + 2;
    return true;
}

static bool edit(const whi_tokens *tokens, const char *other_macros, whi_edits *edits)
{
    macros known = {tokens};
    whi_text value = {0};
    bool is_plain = tokens->balanced;
    for (uint32_t i = 0; i < tokens->count && is_plain; i++) {
        const whi_token *token = &tokens->at[i];
        if (token->kind == WHI_TOKEN_DIRECTIVE) {
            is_plain = read_directive(&known, i);
        } else if (token->kind != WHI_TOKEN_NAME) {
            is_plain = !whi_token_in(token, "# ##");
        } else if (token->in_directive || find(&known, i) == known.count) {
            is_plain = !is_other_macro(token, other_macros);
        } else {
            whi_text_truncate(&value, 0);
            expand(&known, i, &value);
            whi_edit_replace(edits, i, i, "%s ", whi_text_string(&value));
            is_plain = value.size < MOST_EXPANSION_BYTES && !value.failed;
        }
    }
    whi_text_free(&value);
    return is_plain;
}

bool whi_expand_plain_macros(const whi_text *source, const char *other_macros, whi_text *out)
{
    const char *text = whi_text_string(source);
    whi_tokens tokens;
    if (strstr(text, "\\\n") || strchr(text, '\r') ||
        whi_tokenize(text, source->size, &tokens) != WH_OK)
        return false;
    whi_edits edits = {.tokens = &tokens};
    bool is_done = edit(&tokens, other_macros, &edits) && whi_edits_apply(&edits, out) == WH_OK;
    whi_edits_free(&edits);
    whi_tokens_free(&tokens);
    return is_done;
}

static size_t find_heading_end(const whi_tokens *tokens)
{
    size_t end = 0;
    for (uint32_t at = 0; tokens->at[at].kind == WHI_TOKEN_DIRECTIVE;
         at = tokens->at[at].match + 1) {
        if (!whi_token_is_directive(tokens, at,
                                    "include define undef pragma if ifdef ifndef elif else endif"))
            return 0;
        const whi_token *last = &tokens->at[tokens->at[at].match];
        if (whi_token_is_directive(tokens, at, "include endif") && !last[1].conditional)
            end = last->offset;
    }
    return end && tokens->source[end] == '\n' ? end + 1 : 0;
}

size_t whi_heading_size(const whi_text *source)
{
    static const char *const changeable[] = {"__has_include", "__DATE__", "__TIME"};
    const char *text = whi_text_string(source);
    whi_tokens tokens;
    if (!strstr(text, "include") || whi_tokenize(text, source->size, &tokens) != WH_OK)
        return 0;
    size_t size = find_heading_end(&tokens);
    whi_tokens_free(&tokens);
    for (size_t i = 0; i < WHI_COUNT(changeable); i++)
        if (memmem(text, size, changeable[i], strlen(changeable[i])))
            return 0;
    return size;
}
