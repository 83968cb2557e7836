/* Reads the fragments of the user's own kernel, chiefly to refuse a run in which `x[i]` would lie
 * past the end of x's memory. Programs reinterpret arrays and guard their accesses on purpose, so
 * whatever the fragments leave in doubt is let through. */
#include "array/custom.h"
#include "source/token.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool is_at(const whi_tokens *tokens, uint32_t index, const char *spellings)
{
    return whi_token_in(whi_token_at(tokens, index), spellings);
}

static bool is_macro(const wh_array_kernel *kernel, const whi_tokens *preamble,
                     const whi_token *name)
{
    for (uint32_t t = 0; t < preamble->count; t++)
        if (whi_token_is_directive(preamble, t, "define") &&
            whi_token_same(whi_token_at(preamble, t + 2), name))
            return true;
    for (const char *const *option = kernel->source.options; *option; option++) {
        const char *text = *option + (strncmp(*option, "-D", 2) ? 0 : 2);
        if (strcspn(text, "=(") == name->size && !strncmp(text, name->text, name->size))
            return true;
    }
    return false;
}

/* Of a type that one word names, vectors included; 0 for any other word. */
static int64_t size_of_word(const whi_token *word)
{
    static const char *const by_width[] = {
        "char uchar bool int8_t uint8_t", "short ushort half __half int16_t uint16_t",
        "int uint float int32_t uint32_t",
        ("long ulong longlong ulonglong double int64_t uint64_t size_t ptrdiff_t cfloat_t "
         "cuComplex cuFloatComplex"),
        "cdouble_t cuDoubleComplex"};
    whi_token stem = *word;
    int64_t lanes = 1;
    if (stem.size > 1 && strchr("1234", stem.text[stem.size - 1]))
        lanes = stem.text[--stem.size] - '0';
    for (size_t k = 0; k < WHI_COUNT(by_width); k++)
        if (whi_token_in(&stem, by_width[k]))
            return lanes << k;
    return 0;
}

/* 0 unless it declares a pointer to one of the languages' own types. */
static int64_t element_size(const wh_array_kernel *kernel, const whi_tokens *preamble,
                            const whi_tokens *declaration)
{
    int64_t size = 0, parts = 1;
    for (uint32_t t = 0; t < declaration->count; t++) {
        const whi_token *word = &declaration->at[t];
        if (is_macro(kernel, preamble, word))
            return 0;
        if (whi_token_is(word, "*"))
            return parts * size;
        if (whi_token_is(word, "complex"))
            parts = 2;
        else if (whi_token_in(word, "signed unsigned int"))
            size = size ? size : 4;
        else if (!whi_token_in(word, "const volatile global __global pycuda :: < >") &&
                 !(size = size_of_word(word)))
            return 0;
    }
    return 0;
}

static bool is_subscript(const whi_tokens *code, uint32_t t)
{
    return t && is_at(code, t - 1, "[") && is_at(code, t, "i") && is_at(code, t + 1, "]");
}

static bool changes_index(const whi_tokens *code, uint32_t t)
{
    return is_at(code, t, "i") && is_at(code, t + 1, "= -= /= %= >>= &= ^= --");
}

static whi_reach reach_of(const wh_array_kernel *kernel, const whi_tokens *preamble,
                          const whi_tokens *code, const char *name)
{
    bool branched = false, knows_index = false, found = false;
    for (uint32_t t = 0; t < code->count; t++) {
        const whi_token *token = &code->at[t];
        if (whi_token_is(token, name) && is_subscript(code, t + 2) &&
            !(t && is_at(code, t - 1, ". ->"))) {
            if (!branched)
                return WHI_REACH_ALWAYS;
            found = true;
        }
        branched |= whi_token_in(token, "if for while switch goto return continue break ? && || #"
                                        " sizeof decltype __typeof__") ||
                    changes_index(code, t) || is_macro(kernel, preamble, token);
        knows_index |= whi_token_is(token, "i") && !is_subscript(code, t);
    }
    return found && !knows_index ? WHI_REACH_BY_DATA : WHI_REACH_UNKNOWN;
}

static wh_status tokenize(const char *text, whi_tokens *tokens)
{
    return whi_tokenize(text, strlen(text), tokens);
}

static wh_status study_arguments(wh_array_kernel *kernel, const whi_tokens *preamble,
                                 const whi_tokens *code)
{
    for (size_t k = 0; k < kernel->names.count; k++) {
        whi_tokens declaration;
        WHI_TRY(tokenize(kernel->declarations.at[k], &declaration));
        kernel->uses[k].element_size = element_size(kernel, preamble, &declaration);
        kernel->uses[k].reach = reach_of(kernel, preamble, code, kernel->names.at[k]);
        whi_tokens_free(&declaration);
    }
    return WH_OK;
}

enum { PREAMBLE, BEFORE_LOOP, OPERATION, AFTER_LOOP, FRAGMENT_COUNT };

static wh_status study_fragments(wh_array_kernel *kernel, const whi_tokens *fragments)
{
    for (const whi_tokens *each = fragments; each < fragments + FRAGMENT_COUNT; each++)
        for (uint32_t t = 0; t < each->count; t++)
            kernel->knows_its_thread |= is_at(each, t,
                                              "threadIdx blockIdx tid cta_start get_global_id "
                                              "get_local_id get_group_id");
    const whi_tokens *code = &fragments[OPERATION];
    for (uint32_t t = 0; t < code->count; t++)
        kernel->returns |= is_at(code, t, "return") && is_at(code, t + 1, ";");
    return study_arguments(kernel, &fragments[PREAMBLE], code);
}

wh_status whi_custom_study(wh_array_kernel *kernel)
{
    kernel->uses = calloc(kernel->names.count + 1, sizeof *kernel->uses);
    if (!kernel->uses)
        return whi_out_of_memory();
    const wh_array_kernel_source *own = &kernel->source;
    const char *const texts[] = {[PREAMBLE] = own->preamble,
                                 [BEFORE_LOOP] = own->before_loop,
                                 [OPERATION] = own->operation,
                                 [AFTER_LOOP] = own->after_loop};
    whi_tokens fragments[FRAGMENT_COUNT] = {0};
    wh_status status = WH_OK;
    for (int k = 0; k < FRAGMENT_COUNT && status == WH_OK; k++)
        status = tokenize(texts[k], &fragments[k]);
    if (status == WH_OK)
        status = study_fragments(kernel, fragments);
    for (int k = 0; k < FRAGMENT_COUNT; k++)
        whi_tokens_free(&fragments[k]);
    return status;
}

/* A view may be shorter than what a kernel is meant to walk, so its memory sets the limit. */
static uint64_t room_at(const wh_array *array)
{
    wh_ptr place = array->first;
    if (place.buffer)
        return wh_buffer_size(place.buffer) - place.offset;
    if (wh_buffer_find(array->info.address, &place) != WH_OK)
        return UINT64_MAX;
    uint64_t room = wh_buffer_size(place.buffer) - place.offset;
    wh_buffer_release(place.buffer);
    return room;
}

wh_status whi_custom_check_bounds(const wh_array_kernel *kernel, size_t argument,
                                  const wh_array *array, int64_t last)
{
    const whi_use *use = &kernel->uses[argument];
    if (!use->element_size || use->reach == WHI_REACH_UNKNOWN || last < 0)
        return WH_OK;
    uint64_t size = (uint64_t)use->element_size;
    if ((uint64_t)last < (array->high - array->low) / size ||
        (uint64_t)last < room_at(array) / size)
        return WH_OK;
    const char *declaration = kernel->declarations.at[argument];
    if (last < array->info.size)
        return whi_fail(WH_ERROR_TYPE,
                        "kernel %s: `%s` has elements of %" PRId64 " bytes, but was given an array "
                        "of %s, so %s[i] would run past its end",
                        kernel->source.name, declaration, use->element_size,
                        wh_dtype_name(whi_dtype_of(array)), kernel->names.at[argument]);
    /* A short array may stand in for one that a flag turns off. */
    if (use->reach != WHI_REACH_ALWAYS)
        return WH_OK;
    return whi_fail(WH_ERROR_VALUE,
                    "kernel %s: i runs to %" PRId64 ", but `%s` was given an array of %" PRId64
                    " elements",
                    kernel->source.name, last, declaration, array->info.size);
}
