#include "source/cpu/unit.h"

#include "base/hash.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>

static const char keywords[] =
    "alignas alignof asm auto bool break case char class const const_cast constexpr continue "
    "decltype default delete do double else enum explicit extern false float for friend goto if "
    "inline int long mutable namespace new noexcept nullptr operator private protected public "
    "register reinterpret_cast return short signed sizeof static static_assert static_cast struct "
    "switch template this thread_local true typedef typename union unsigned using virtual void "
    "volatile while __asm __asm__ __attribute__ __constant__ __device__ __forceinline__ __global__ "
    "__host__ "
    "__inline __inline__ __int128 __launch_bounds__ __noinline__ __restrict __restrict__ "
    "__shared__ __thread __typeof__ __volatile__";

bool whi_is(const whi_unit *unit, uint32_t at, const char *spellings)
{
    const whi_token *token = whi_unit_at(unit, at);
    if (!token->size)
        return false;
    for (const char *word = spellings; (word = strchr(word, *token->text)); word++)
        if ((word == spellings || word[-1] == ' ') &&
            strncmp(word, token->text, token->size) == 0 &&
            (word[token->size] == ' ' || !word[token->size]))
            return true;
    return false;
}

/* Reads a line marker, `# 12 "file" 1 3`, in which a 3 marks a system header. */
static whi_origin origin_after(const whi_unit *unit, uint32_t hash, const char *own_folder)
{
    const whi_token *file = whi_unit_at(unit, hash + 2);
    const char *own_name = strrchr(own_folder, '/'); /* the part that is sure to need no escapes */
    if (memmem(file->text, file->size, own_name, strlen(own_name)))
        return WHI_FROM_WHERRY;
    return whi_has(unit, hash + 3, whi_match(unit, hash), "3") ? WHI_FROM_SYSTEM : WHI_FROM_USER;
}

static wh_status drop_directives(whi_unit *unit, char *text, const char *own_folder)
{
    whi_tokens *tokens = &unit->tokens;
    uint32_t *moved_to = calloc(tokens->count + 1, sizeof *moved_to), kept = 0;
    if (!moved_to)
        return whi_out_of_memory();
    whi_origin origin = WHI_FROM_WHERRY;
    uint32_t line_shift = 0;
    for (uint32_t i = 0; i <= tokens->count; i++) {
        whi_token token = tokens->at[i];
        if (token.kind != WHI_TOKEN_DIRECTIVE) {
            moved_to[i] = kept;
            unit->marks[kept] = (whi_mark){.line = token.line + line_shift, (uint8_t)origin};
            tokens->at[kept++] = token;
            continue;
        }
        if (tokens->at[i + 1].kind == WHI_TOKEN_NUMBER &&
            tokens->at[i + 2].kind == WHI_TOKEN_STRING)
            origin = origin_after(unit, i, own_folder);
        if (tokens->at[i + 1].kind == WHI_TOKEN_NUMBER)
            line_shift = (uint32_t)strtoul(tokens->at[i + 1].text, NULL, 10) - token.line - 1;
        else if (!whi_is(unit, i + 1, "pragma") || !whi_is(unit, i + 2, "pack GCC clang"))
            memset(text + token.offset, ' ', tokens->at[token.match].offset - token.offset);
        i = token.match;
    }
    tokens->count = kept - 1;
    for (whi_token *token = tokens->at; token < tokens->at + tokens->count; token++) {
        token->match = token->match == WHI_NO_TOKEN ? WHI_NO_TOKEN : moved_to[token->match];
        token->parent = token->parent == WHI_NO_TOKEN ? WHI_NO_TOKEN : moved_to[token->parent];
    }
    free(moved_to);
    return WH_OK;
}

static wh_status number_names(whi_unit *unit)
{
    size_t slot_count = 2 * (size_t)unit->tokens.count + 1;
    uint32_t *slots = calloc(slot_count, sizeof *slots); /* a name's first token, plus one */
    if (!slots)
        return whi_out_of_memory();
    unit->name_count = 1;
    for (uint32_t i = 0; i < unit->tokens.count; i++) {
        const whi_token *token = whi_unit_at(unit, i);
        if (token->kind != WHI_TOKEN_NAME)
            continue;
        size_t slot = whi_hash(token->text, token->size, 0) % slot_count;
        while (slots[slot] && !whi_token_same(token, whi_unit_at(unit, slots[slot] - 1)))
            slot = (slot + 1) % slot_count;
        if (!slots[slot]) {
            slots[slot] = i + 1;
            unit->marks[i].name = whi_is(unit, i, keywords) ? 0 : unit->name_count++;
        }
        unit->marks[i].name = unit->marks[slots[slot] - 1].name;
    }
    free(slots);
    return WH_OK;
}

wh_status whi_unit_open(whi_text *text, const char *own_folder, whi_unit *unit)
{
    *unit = (whi_unit){.edits.tokens = &unit->tokens};
    WHI_TRY(whi_tokenize(whi_text_string(text), text->size, &unit->tokens));
    unit->marks = calloc(unit->tokens.count + 1, sizeof *unit->marks);
    if (!unit->marks)
        return whi_out_of_memory();
    WHI_TRY(drop_directives(unit, text->data, own_folder));
    WHI_TRY(number_names(unit));
    return unit->tokens.balanced ? whi_unit_outline(unit) : WH_OK;
}

void whi_unit_close(whi_unit *unit)
{
    whi_edits_free(&unit->edits);
    whi_tokens_free(&unit->tokens);
    free(unit->marks);
    free(unit->entities);
}

uint32_t whi_find(const whi_unit *unit, uint32_t first, uint32_t end, const char *spellings)
{
    uint32_t limit = (uint32_t)whi_min(end, unit->tokens.count);
    while (first < limit && !whi_is(unit, first, spellings))
        first++;
    return first < limit ? first : end;
}

uint32_t whi_find_outer(const whi_unit *unit, uint32_t first, uint32_t end, const char *spellings)
{
    uint32_t limit = (uint32_t)whi_min(end, unit->tokens.count);
    while (first < limit && !whi_is(unit, first, spellings))
        first = whi_skip(unit, first);
    return first < limit ? first : end;
}

uint32_t whi_phrase_start(const whi_unit *unit, uint32_t at)
{
    while (at > 0 && !whi_is(unit, at - 1, "; { } ( ["))
        at = whi_match(unit, at - 1) < at ? whi_match(unit, at - 1) : at - 1;
    return at;
}

void whi_replace(whi_unit *unit, uint32_t at, const char *text)
{
    if (at >= unit->tokens.count || unit->marks[at].replaced)
        return;
    unit->marks[at].replaced = true;
    whi_edit_replace(&unit->edits, at, at, "%s", text);
}

void whi_erase(whi_unit *unit, uint32_t first, uint32_t end)
{
    for (; first < end; first++)
        whi_replace(unit, first, " ");
}
