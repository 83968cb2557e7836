#include "observe/check/signature.h"

#include "base/util.h"
#include "core/module.h"
#include "source/kernels.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Signs are left out, since programs mix them on purpose. So are bytes, which stand for anything.
 */
static wh_dtype element_of(wh_dtype dtype)
{
    static const wh_dtype elements[WH_STRUCT] = {
        [WH_INT8] = WH_INT8,       [WH_UINT8] = WH_INT8,        [WH_BOOL] = WH_INT8,
        [WH_INT16] = WH_INT16,     [WH_UINT16] = WH_INT16,      [WH_INT32] = WH_INT32,
        [WH_UINT32] = WH_INT32,    [WH_INT64] = WH_INT64,       [WH_UINT64] = WH_INT64,
        [WH_FLOAT16] = WH_FLOAT16, [WH_FLOAT32] = WH_FLOAT32,   [WH_COMPLEX64] = WH_FLOAT32,
        [WH_FLOAT64] = WH_FLOAT64, [WH_COMPLEX128] = WH_FLOAT64};
    return dtype < WH_STRUCT && elements[dtype] != WH_INT8 ? elements[dtype] : WH_DTYPE_AUTO;
}

static wh_dtype dtype_named(const whi_token *token)
{
    static const char *const names[] = {
        [WH_INT16] = "short ushort short2 short4 int16_t uint16_t",
        [WH_INT32] = "int uint unsigned signed int2 int3 int4 uint2 uint3 uint4 int32_t uint32_t",
        [WH_INT64] = "long ulong long2 long4 ulong2 longlong2 int64_t uint64_t size_t",
        [WH_FLOAT16] = "half half2 __half __half2",
        [WH_FLOAT32] = "float float2 float3 float4 float8 float16",
        [WH_FLOAT64] = "double double2 double3 double4 double8"};
    for (wh_dtype dtype = 0; dtype < WHI_COUNT(names); dtype++)
        if (names[dtype] && whi_token_in(token, names[dtype]))
            return dtype;
    return WH_DTYPE_AUTO;
}

static whi_pointee read_pointee(const whi_tokens *tokens, const whi_parameter *parameter)
{
    whi_pointee pointee = {0};
    unsigned levels = 0;
    bool is_plain = true;
    for (uint32_t at = parameter->first; at < parameter->end; at++) {
        const whi_token *token = &tokens->at[at];
        levels += whi_token_in(token, "* & [");
        if (token->in_directive && !tokens->at[parameter->first].in_directive)
            return (whi_pointee){0};
        if (levels || at + 1 == parameter->end || whi_token_is(token + 1, "["))
            continue;
        wh_dtype dtype = dtype_named(token);
        pointee.is_const |= whi_token_in(token, "const constant __constant read_only __read_only");
        /* In "unsigned long int" the word that is not an int's decides. */
        if (dtype && (!pointee.dtype || dtype != WH_INT32))
            pointee.dtype = dtype;
        is_plain &= dtype || whi_token_in(token, "const volatile global __global constant "
                                                 "__constant pycuda :: complex < >");
    }
    pointee.is_opaque = !is_plain;
    if (!is_plain || levels != 1)
        pointee.dtype = WH_DTYPE_AUTO;
    return levels > 1 ? (whi_pointee){0} : pointee;
}

/* The source may define the name more than once, and then only what they agree on is kept. */
static void read_pointees(const whi_tokens *tokens, const wh_kernel *kernel, whi_pointee *pointees)
{
    const char *colon = strrchr(kernel->name, ':'), *name = colon ? colon + 1 : kernel->name;
    size_t name_size = strcspn(name, "<");
    whi_words markers = {0};
    whi_words_split(&markers, "kernel __kernel", " ");
    whi_kernels_find_markers(tokens, &markers);
    whi_kernel_site site;
    bool is_first = true;
    for (uint32_t cursor = 0; whi_kernels_next(tokens, &markers, &cursor, &site);) {
        const whi_token *token = &tokens->at[site.name];
        int count = 0;
        for (whi_parameter one = {0}; whi_kernels_next_parameter(tokens, &site, &one);)
            count++;
        if (token->size != name_size || memcmp(token->text, name, name_size) != 0 ||
            count != kernel->info.param_count)
            continue;
        whi_parameter one = {0};
        for (whi_pointee *known = pointees; whi_kernels_next_parameter(tokens, &site, &one);
             known++) {
            whi_pointee read = read_pointee(tokens, &one);
            known->is_const = read.is_const && (is_first || known->is_const);
            known->is_opaque |= read.is_opaque;
            known->dtype = is_first || known->dtype == read.dtype ? read.dtype : WH_DTYPE_AUTO;
        }
        is_first = false;
    }
    whi_words_free(&markers);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static const char *lasting_name(const char *kernel)
{
    static void *names;
    whi_text name = {0};
    whi_text_printf(&name, "kernel %s", kernel);
    char **found = name.failed ? NULL : tsearch(name.data, &names, compare_names);
    if (!found || *found != name.data)
        whi_text_free(&name);
    return found ? *found : "a kernel";
}

const whi_outline *whi_outline_of(wh_kernel *kernel)
{
    if (kernel->object.shadow)
        return kernel->object.shadow;
    size_t count = kernel->info.param_count > 0 ? (size_t)kernel->info.param_count : 0;
    whi_outline *outline =
        whi_check_need(calloc(1, sizeof *outline + count * sizeof *outline->pointees));
    if (!outline)
        return NULL;
    outline->name = lasting_name(kernel->name);
    const char *source = kernel->module->object.shadow;
    whi_tokens tokens;
    if (source && whi_tokenize(source, strlen(source), &tokens) == WH_OK) {
        read_pointees(&tokens, kernel, outline->pointees);
        whi_tokens_free(&tokens);
    }
    return kernel->object.shadow = outline;
}

void whi_follow_modules(const whi_act *act)
{
    if (act->kind == WHI_ACT_MODULE_SOURCE)
        act->module->object.shadow = strdup(act->name);
    if (act->kind != WHI_ACT_MODULE_CLOSE)
        return;
    for (const wh_kernel *kernel = act->module->kernels; kernel; kernel = kernel->next)
        free(kernel->object.shadow);
    free(act->module->object.shadow);
}

void whi_check_dtype(wh_kernel *kernel, int index, const whi_block *block, whi_site site)
{
    const whi_outline *outline = kernel->object.shadow;
    wh_dtype given = element_of(block->dtype), wanted = outline->pointees[index].dtype;
    if (!given || !wanted || given == wanted)
        return;
    whi_finding finding = {"dtype", false, {site}, (uint64_t)index};
    const char *name = kernel->info.params[index].name;
    if (!whi_finding_open(&finding, "%s is given %s data where it declares %s", outline->name,
                          wh_dtype_name(block->dtype), wh_dtype_name(wanted)))
        return;
    whi_finding_at(&finding, whi_site_text(site), "it is passed as parameter %d%s%s", index + 1,
                   name ? ", " : "", name ? name : "");
    whi_finding_block(&finding, block);
    whi_finding_close(&finding, NULL, "convert the array, or change the parameter's type");
}
