/* A preprocessed source, prelude and all, in the form that the CPU translator's passes share. */
#ifndef WHI_SOURCE_CPU_UNIT_H
#define WHI_SOURCE_CPU_UNIT_H

#include "source/edit.h"

typedef enum whi_origin { WHI_FROM_USER, WHI_FROM_WHERRY, WHI_FROM_SYSTEM } whi_origin;

typedef struct whi_mark {
    uint32_t name; /* names that are spelled alike share a number; 0 for keywords and the rest */
    uint32_t line; /* in the file that it came from */
    uint8_t origin;
    bool replaced;
} whi_mark;

typedef enum whi_entity_kind {
    WHI_ENTITY_FUNCTION,
    WHI_ENTITY_CLASS,
    WHI_ENTITY_OTHER /* variables, typedefs, enumerations and so on */
} whi_entity_kind;

/* One declaration in a namespace or a class. Fields that do not apply are WHI_NO_TOKEN. */
typedef struct whi_entity {
    whi_entity_kind kind;
    uint32_t first, last;
    uint32_t head;       /* after any `template <...>` */
    uint32_t name;       /* of a function or class; `operator` for an operator */
    uint32_t parameters; /* a function's ( */
    uint32_t body;       /* the { */
    uint32_t owner;      /* the index of the class that it is a member of */
    bool has_c_linkage;
    unsigned effects;
} whi_entity;

typedef struct whi_unit {
    whi_tokens tokens; /* without directives, so that neighbours are neighbours */
    whi_mark *marks;   /* one for each token */
    uint32_t name_count;
    whi_entity *entities; /* in order; none if the brackets do not balance */
    uint32_t entity_count;
    whi_edits edits;
} whi_unit;

/* Files under `own_folder` are Wherry's. Blanks the directives in `text` that have done their work,
 * and borrows it. Close the unit whatever the outcome. */
WH_MUST_USE wh_status whi_unit_open(whi_text *text, const char *own_folder, whi_unit *unit);
void whi_unit_close(whi_unit *unit);

/* Fills in the entities. */
WH_MUST_USE wh_status whi_unit_outline(whi_unit *unit);

static inline const whi_token *whi_unit_at(const whi_unit *unit, uint32_t at)
{
    return whi_token_at(&unit->tokens, at);
}

/* Whether the token has one of these spellings, which are separated by spaces. */
bool whi_is(const whi_unit *unit, uint32_t at, const char *spellings);

static inline uint32_t whi_name(const whi_unit *unit, uint32_t at)
{
    return at < unit->tokens.count ? unit->marks[at].name : 0;
}

static inline uint32_t whi_match(const whi_unit *unit, uint32_t at)
{
    return whi_unit_at(unit, at)->match;
}

/* The token after this one, or after the brackets that it opens. */
static inline uint32_t whi_skip(const whi_unit *unit, uint32_t at)
{
    uint32_t match = whi_match(unit, at);
    return (match != WHI_NO_TOKEN && match > at ? match : at) + 1;
}

/* The first of these spellings from `first` up to but without `end`; `end` if there is none.
 * whi_find looks inside brackets, and whi_find_outer steps over them. */
uint32_t whi_find(const whi_unit *unit, uint32_t first, uint32_t end, const char *spellings);
uint32_t whi_find_outer(const whi_unit *unit, uint32_t first, uint32_t end, const char *spellings);

static inline bool whi_has(const whi_unit *unit, uint32_t first, uint32_t end,
                           const char *spellings)
{
    return whi_find(unit, first, end, spellings) < end;
}

/* The first token of the declaration, statement or parameter list that holds this one. */
uint32_t whi_phrase_start(const whi_unit *unit, uint32_t at);

/* The next name that a declaration declares, or `end`. Start with `*cursor` at its first token. */
uint32_t whi_next_declared(const whi_unit *unit, uint32_t *cursor, uint32_t end);

/* The comma that ends the parameter starting at `first`, or `end`. */
uint32_t whi_parameter_end(const whi_unit *unit, uint32_t first, uint32_t end);

bool whi_is_kernel(const whi_unit *unit, const whi_entity *entity);

/* A kernel that has been rewritten to run a whole block starts with a call of this. The argument
 * says whether its blocks may be widened. */
#define WHI_WHOLE_BLOCK "whi_whole_block"

/* Replaces a token, unless an earlier pass has. */
void whi_replace(whi_unit *unit, uint32_t at, const char *text);
void whi_erase(whi_unit *unit, uint32_t first, uint32_t end);

#endif
