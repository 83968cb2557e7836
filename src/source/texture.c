#include "source/texture.h"

#include <string.h>

enum {
    USES_OBJECTS = 1,
    USES_TEXTURE = 2, /* as the name of a template */
    USES_SURFACE = 4,
    DEFINES_TEXTURE = 8, /* the program has a type of its own by that name */
    DEFINES_SURFACE = 16
};

/* More are allowed; references declared through them stay ordinary device variables. */
enum { MAX_ALIASES = 64 };

typedef struct scan {
    const whi_tokens *tokens;
    whi_edits *edits;
    unsigned uses;
    uint32_t aliases[MAX_ALIASES]; /* typedefs and macros that stand for a reference type */
    uint32_t alias_count;
} scan;

static const whi_token *at(const scan *s, uint32_t index)
{
    return whi_token_at(s->tokens, index);
}

static uint32_t before(const scan *s, uint32_t index)
{
    return whi_token_previous(s->tokens, index);
}

static bool belongs_to_objects(const whi_token *name)
{
    static const char *const prefixes[] = {
        "tex1D",        "tex2D",        "tex3D",       "texCubemap",   "surf1D",
        "surf2D",       "surf3D",       "surfCubemap", "cudaTexture",  "cudaSurface",
        "cudaReadMode", "cudaBoundary", "CUtexObject", "CUsurfObject", NULL};
    for (const char *const *prefix = prefixes; *prefix; prefix++) {
        if (whi_token_starts_with(name, *prefix))
            return true;
    }
    return false;
}

/* The ">" of `texture<...>` or `surface<void...>`, or WHI_NO_TOKEN for a comparison. */
static uint32_t template_end(const scan *s, uint32_t name)
{
    const whi_token *first = at(s, name + 2);
    if (!whi_token_is(at(s, name + 1), "<") || first->kind != WHI_TOKEN_NAME ||
        whi_token_in(at(s, before(s, name)), ". ->") ||
        (whi_token_is(at(s, name), "surface") && !whi_token_is(first, "void")))
        return WHI_NO_TOKEN;
    uint32_t close = whi_token_close_angle(s->tokens, name + 1);
    for (uint32_t i = name + 2; i < close && close != WHI_NO_TOKEN; i++) {
        if (whi_token_in(at(s, i), "&& || & | ? == !="))
            return WHI_NO_TOKEN;
    }
    return close;
}

static bool is_alias(const scan *s, uint32_t name)
{
    for (uint32_t i = 0; i < s->alias_count; i++) {
        if (whi_token_same(at(s, s->aliases[i]), at(s, name)))
            return true;
    }
    return false;
}

static void add_alias(scan *s, uint32_t name)
{
    if (s->alias_count < MAX_ALIASES && at(s, name)->kind == WHI_TOKEN_NAME)
        s->aliases[s->alias_count++] = name;
}

static bool opens_namespace(const scan *s, uint32_t bracket)
{
    uint32_t head = before(s, bracket);
    if (!whi_token_is(at(s, bracket), "{"))
        return false;
    while (whi_token_is(at(s, before(s, head)), "::"))
        head = before(s, before(s, head));
    return at(s, head)->kind == WHI_TOKEN_STRING || whi_token_is(at(s, head), "namespace") ||
           whi_token_is(at(s, before(s, head)), "namespace");
}

/* The top level of a macro counts: a reference can be declared nowhere else. */
static bool at_namespace_scope(const scan *s, uint32_t index)
{
    uint32_t parent = at(s, index)->parent;
    return parent == WHI_NO_TOKEN || at(s, parent)->kind == WHI_TOKEN_DIRECTIVE ||
           opens_namespace(s, parent);
}

/* Whether `name;`, `name, other;` or `name(constructor's arguments);` starts at `index`. */
static bool declares_variables(const scan *s, uint32_t index)
{
    for (;; index++) {
        if (at(s, index++)->kind != WHI_TOKEN_NAME)
            return false;
        while (whi_token_is(at(s, index), "##"))
            index += 2;
        if (whi_token_is(at(s, index), "(") && at(s, index)->match != WHI_NO_TOKEN &&
            (at(s, index + 1)->kind == WHI_TOKEN_NUMBER ||
             whi_token_in(at(s, index + 1), "true false")))
            index = at(s, index)->match + 1;
        if (!whi_token_is(at(s, index), ","))
            return whi_token_is(at(s, index), ";");
    }
}

/* Looks at what a reference type, from token `first` to token `last`, is used for. */
static void visit_type(scan *s, uint32_t first, uint32_t last)
{
    uint32_t start = first;
    while (whi_token_in(at(s, before(s, start)), "static const extern"))
        start = before(s, start);
    uint32_t lead = before(s, start);

    if (whi_token_is(at(s, lead), "typedef")) {
        add_alias(s, last + 1);
    } else if (whi_token_is(at(s, lead), "=") && whi_token_is(at(s, lead - 2), "using")) {
        add_alias(s, lead - 1);
    } else if (at(s, last + 1)->kind == WHI_TOKEN_DIRECTIVE_END) {
        if (whi_token_is_directive(s->tokens, lead - 2, "define"))
            add_alias(s, lead);
    } else if (at_namespace_scope(s, first) && declares_variables(s, last + 1) &&
               !whi_token_in(at(s, lead), "__device__ __constant__ ::")) {
        /* The host finds the variable by its name and writes to it, so these two have to go. */
        for (uint32_t i = start; i < first; i = whi_token_next(s->tokens, i)) {
            if (whi_token_in(at(s, i), "static const"))
                whi_edit_replace(s->edits, i, i, " ");
        }
        whi_edit_before(s->edits, first, "__constant__ ");
    }
}

static void visit_name(scan *s, uint32_t name)
{
    const whi_token *token = at(s, name);
    if (belongs_to_objects(token))
        s->uses |= USES_OBJECTS;
    if (is_alias(s, name)) {
        visit_type(s, name, name);
        return;
    }
    if (!whi_token_in(token, "texture surface"))
        return;

    bool is_texture = whi_token_is(token, "texture");
    unsigned defines = is_texture ? DEFINES_TEXTURE : DEFINES_SURFACE;
    uint32_t close = template_end(s, name);
    if (close == WHI_NO_TOKEN) {
        if (whi_token_in(at(s, before(s, name)), "struct class using define"))
            s->uses |= defines;
    } else if (!(s->uses & defines)) {
        s->uses |= is_texture ? USES_TEXTURE : USES_SURFACE;
        visit_type(s, name, close);
    }
}

void whi_texture_edit(whi_edits *edits, unsigned *uses)
{
    scan s = {edits->tokens, edits, *uses};
    for (uint32_t i = 0; i < s.tokens->count; i++) {
        if (at(&s, i)->kind == WHI_TOKEN_NAME)
            visit_name(&s, i);
    }
    *uses = s.uses;
}

wh_status whi_texture_rewrite(const char *source, whi_text *rewritten, unsigned *uses)
{
    whi_tokens tokens;
    WHI_TRY(whi_tokenize(source, strlen(source), &tokens));
    whi_edits edits = {.tokens = &tokens};
    whi_texture_edit(&edits, uses);
    wh_status status = rewritten ? whi_edits_apply(&edits, rewritten) : WH_OK;
    whi_edits_free(&edits);
    whi_tokens_free(&tokens);
    return status;
}

void whi_texture_prelude(unsigned uses, whi_text *unit)
{
    /* Each name is taken only if the program needs it, and otherwise is the program's to use. */
    bool texture = (uses & (USES_TEXTURE | DEFINES_TEXTURE)) == USES_TEXTURE;
    bool surface = (uses & (USES_SURFACE | DEFINES_SURFACE)) == USES_SURFACE;
    if (texture || surface)
        whi_text_add(unit, "#include <wherry_references.h>\n");
    else if (uses & USES_OBJECTS)
        whi_text_add(unit, "#include <wherry_texture.h>\n");
    if (texture)
        whi_text_add(unit, "using __wherry::texture;\n");
    if (surface)
        whi_text_add(unit, "using __wherry::surface;\n");
}
