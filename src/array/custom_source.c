/* The user's own kernels: keeping their fragments, and writing their source. */
#include "array/custom.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static bool in_identifier(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool is_identifier(const char *text)
{
    const char *end = text;
    while (in_identifier(*end))
        end++;
    return end > text && !*end && !isdigit((unsigned char)*text);
}

/* Notes one declaration, in which `float x[]` becomes `float *x`. */
static wh_status add_argument(wh_array_kernel *kernel, const char *start, const char *end)
{
    bool is_array = false;
    for (; end > start && (isspace((unsigned char)end[-1]) || strchr("[]", end[-1])); end--)
        is_array |= end[-1] == ']';
    while (start < end && isspace((unsigned char)*start))
        start++;
    const char *name = end;
    while (name > start && in_identifier(name[-1]))
        name--;
    if (name == start || name == end || isdigit((unsigned char)*name))
        return whi_fail(WH_ERROR_VALUE, "argument %zu of \"%s\" is not a type followed by a name",
                        kernel->names.count + 1, kernel->source.arguments);
    whi_words_printf(&kernel->names, "%.*s", (int)(end - name), name);
    whi_words_printf(&kernel->declarations, "%.*s%s%.*s", (int)(name - start), start,
                     is_array ? "*" : "", (int)(end - name), name);
    return WH_OK;
}

static wh_status split_arguments(wh_array_kernel *kernel)
{
    whi_text text = {0}; /* without comments, and on one line */
    for (const char *at = kernel->source.arguments; *at;) {
        const char *closer = !strncmp(at, "/*", 2) ? "*/" : !strncmp(at, "//", 2) ? "\n" : NULL;
        const char *end = closer ? strstr(at + 2, closer) : NULL;
        whi_text_append(&text, closer || isspace((unsigned char)*at) ? " " : at, 1);
        at = !closer ? at + 1 : end ? end + strlen(closer) : at + strlen(at);
    }
    wh_status status = whi_text_check(&text);
    const char *start = whi_text_string(&text);
    for (int depth = 0, k = 0; status == WH_OK && start[strspn(start, " ")]; k++) {
        depth += (start[k] == '<' || start[k] == '(') - (start[k] == '>' || start[k] == ')');
        if (start[k] && (start[k] != ',' || depth))
            continue;
        status = add_argument(kernel, start, start + k);
        start += k + (start[k] == ',');
        k = -1;
    }
    whi_text_free(&text);
    WHI_TRY(status);
    WHI_TRY(whi_words_check(&kernel->names));
    return whi_words_check(&kernel->declarations);
}

/* Whether a declaration is of a pointer, and has `word` ahead of its star. */
static bool has_qualifier(const char *text, const char *word)
{
    const char *star = strchr(text, '*');
    for (const char *at = text; star && (at = strstr(at, word)) && at < star; at++)
        if ((at == text || !in_identifier(at[-1])) && !in_identifier(at[strlen(word)]))
            return true;
    return false;
}

bool whi_custom_only_reads(const wh_array_kernel *kernel, size_t argument)
{
    return has_qualifier(kernel->declarations.at[argument], "const");
}

wh_dtype whi_custom_complex(const wh_array_kernel *kernel, size_t argument)
{
    const char *text = kernel->declarations.at[argument];
    if (strchr(text, '*'))
        return WH_DTYPE_AUTO;
    return strstr(text, "complex<float>") || strstr(text, "cfloat_t ")     ? WH_COMPLEX64
           : strstr(text, "complex<double>") || strstr(text, "cdouble_t ") ? WH_COMPLEX128
                                                                           : WH_DTYPE_AUTO;
}

static const char *default_type(wh_dtype dtype, bool opencl)
{
    static const char *const in_opencl[WH_STRUCT] = {[WH_BOOL] = "uchar",
                                                     [WH_FLOAT16] = "half",
                                                     [WH_COMPLEX64] = "float2",
                                                     [WH_COMPLEX128] = "double2"};
    static const char *const types[WH_STRUCT] = {NULL,
                                                 "bool",
                                                 "signed char",
                                                 "short",
                                                 "int",
                                                 "long",
                                                 "unsigned char",
                                                 "unsigned short",
                                                 "unsigned",
                                                 "unsigned long",
                                                 "__half",
                                                 "float",
                                                 "double",
                                                 "pycuda::complex<float>",
                                                 "pycuda::complex<double>"};
    return opencl && in_opencl[dtype] ? in_opencl[dtype] : types[dtype];
}

static wh_status complete(wh_array_kernel_source *source)
{
    static const char *const names[] = {"elementwise_kernel", "reduce_kernel", "scan_kernel"};
    if ((unsigned)source->kind > WH_KERNEL_SCAN)
        return whi_fail(WH_ERROR_VALUE, "there is no kind of kernel number %d", (int)source->kind);
    source->name = source->name ? source->name : names[source->kind];
    if (!is_identifier(source->name))
        return whi_fail(WH_ERROR_VALUE, "the kernel's name \"%s\" is not an identifier",
                        source->name);
    const char *missing = NULL;
    if (source->kind != WH_KERNEL_ELEMENTWISE) {
        WHI_TRY(whi_dtype_check(source->dtype));
        bool typed = source->type_name || source->dtype < WH_STRUCT;
        missing = !source->combine ? "combine" : !typed ? "type_name" : NULL;
    }
    if (source->kind == WH_KERNEL_SCAN)
        source->arguments = NULL;
    else if (!source->arguments || !source->operation)
        missing = source->arguments ? "operation" : "arguments";
    if (source->kind == WH_KERNEL_REDUCTION && !source->neutral)
        missing = "neutral";
    if (missing)
        return whi_fail(WH_ERROR_VALUE, "kernel %s needs its `%s`", source->name, missing);
    return WH_OK;
}

static wh_status keep_strings(wh_array_kernel *kernel)
{
    wh_array_kernel_source *source = &kernel->source;
    const char **strings[] = {&source->name,      &source->preamble,    &source->arguments,
                              &source->operation, &source->before_loop, &source->after_loop,
                              &source->combine,   &source->neutral,     &source->type_name};
    for (size_t k = 0; k < WHI_COUNT(strings); k++)
        whi_words_add(&kernel->strings, *strings[k] ? *strings[k] : "");
    for (const char *const *option = source->options; option && *option; option++)
        whi_words_add(&kernel->options, *option);
    WHI_TRY(whi_words_check(&kernel->strings));
    WHI_TRY(whi_words_check(&kernel->options));
    for (size_t k = 0; k < WHI_COUNT(strings); k++)
        *strings[k] = kernel->strings.at[k];
    source->options = whi_words_list(&kernel->options);
    kernel->compiling = (wh_compile_options){sizeof kernel->compiling, .name = source->name,
                                             .options = source->options};
    return WH_OK;
}

static void destroy(void *self)
{
    wh_array_kernel *kernel = self;
    whi_kernel_list_free(&kernel->compiled);
    whi_words_free(&kernel->strings);
    whi_words_free(&kernel->options);
    whi_words_free(&kernel->declarations);
    whi_words_free(&kernel->names);
    free(kernel->uses);
    free(kernel);
}

wh_status wh_array_kernel_create(const wh_array_kernel_source *source, wh_array_kernel **kernel)
{
    WHI_REQUIRE(kernel);
    *kernel = NULL;
    WHI_REQUIRE(source);
    wh_array_kernel_source read;
    WHI_TRY(WHI_READ_OPTIONS(wh_array_kernel_source, &read, source));
    WHI_TRY(complete(&read));
    wh_array_kernel *made = calloc(1, sizeof *made);
    if (!made)
        return whi_out_of_memory();
    whi_object_init(&made->object, destroy);
    made->source = read;
    wh_status status = keep_strings(made);
    if (status == WH_OK)
        status = split_arguments(made);
    if (status == WH_OK)
        status = whi_custom_study(made);
    if (status == WH_OK)
        *kernel = made;
    else
        destroy(made);
    return status;
}

wh_array_kernel *wh_array_kernel_retain(wh_array_kernel *kernel)
{
    return whi_retain(kernel);
}

void wh_array_kernel_release(wh_array_kernel *kernel)
{
    whi_release(kernel);
}

/* Compiler messages about a fragment name it, and count its own lines. */
static void write_fragment(whi_source *source, const char *label, const char *text)
{
    whi_source_printf(source, "\n#line 1 \"%s\"\n%s\n#line 1 \"wherry/array/generated\"\n", label,
                      text);
}

static const char *type_of(const whi_source *source, const wh_array_kernel *kernel)
{
    const wh_array_kernel_source *own = &kernel->source;
    return *own->type_name || own->kind == WH_KERNEL_ELEMENTWISE
               ? own->type_name
               : default_type(own->dtype, whi_on_opencl(source->context));
}

static void write_preamble(whi_source *source, const wh_array_kernel *kernel)
{
    static const char *const headers[][2] = {{"__half", "cuda_fp16.h"},
                                             {"pycuda", "pycuda-complex.hpp"}};
    if (!whi_on_opencl(source->context))
        whi_source_include(source, "index_cuda.h");
    for (size_t h = 0; h < WHI_COUNT(headers) && !whi_on_opencl(source->context); h++) {
        bool named = strstr(type_of(source, kernel), headers[h][0]);
        for (size_t k = 0; k < kernel->strings.count; k++)
            named |= strstr(kernel->strings.at[k], headers[h][0]) != NULL;
        if (named)
            whi_source_printf(source, "#include <%s>\n", headers[h][1]);
    }
    write_fragment(source, "preamble", kernel->source.preamble);
}

/* A pointer points to global memory, whether or not it says so. */
static void declare(whi_source *source, const wh_array_kernel *kernel, size_t k)
{
    const char *text = kernel->declarations.at[k];
    bool bare =
        strchr(text, '*') && !has_qualifier(text, "global") && !has_qualifier(text, "__global");
    whi_source_printf(source, bare ? "WH_GLOBAL %s" : "%s", text);
}

static void write_pointers(whi_source *source, const wh_array_kernel *kernel)
{
    whi_source_printf(source, "#define WH_POINTERS(X)");
    for (size_t k = 0; k < kernel->names.count; k++)
        if (strchr(kernel->declarations.at[k], '*'))
            whi_source_printf(source, " X(%s)", kernel->names.at[k]);
    whi_source_printf(source, kernel->source.kind == WH_KERNEL_SCAN ? " X(x)\n" : "\n");
}

static void write_parameters(whi_source *source, const wh_array_kernel *kernel)
{
    for (size_t k = 0; k < kernel->names.count; k++) {
        declare(source, kernel, k);
        whi_source_printf(source, ", ");
    }
    if (kernel->source.kind == WH_KERNEL_SCAN)
        whi_source_printf(source, "const WH_GLOBAL wh_x *x, ");
    else
        whi_source_printf(source, "long wh_start, long wh_step, long wh_size, ");
}

/* Declares a name for the fragments, unless an argument has it. */
static void offer(whi_source *source, const wh_array_kernel *kernel, const char *name,
                  const char *value)
{
    if (!whi_words_contain(&kernel->names, name))
        whi_source_printf(source, "    WH_UNUSED const long %s = %s;\n", name, value);
}

/* `break` and `return` end the work on one element, as they do where each has a thread to itself.
 */
static void write_operation(whi_source *source, const wh_array_kernel *kernel)
{
    if (kernel->returns)
        whi_source_printf(source, "#define return goto wh_next\n");
    whi_source_printf(source, "        do {");
    write_fragment(source, "operation", kernel->source.operation);
    whi_source_printf(source, "        ;} while (0);\n");
    if (kernel->returns)
        whi_source_printf(source, "#undef return\n        wh_next:;\n");
}

/* On a CPU each thread takes a run of elements, and on a GPU every so-manyth. */
static void write_elementwise(whi_source *source, const whi_recipe *recipe)
{
    const wh_array_kernel *kernel = recipe->data;
    write_preamble(source, kernel);
    write_pointers(source, kernel);
    whi_source_printf(source, "WH_FREE_KERNEL %s(", kernel->source.name);
    write_parameters(source, kernel);
    whi_source_printf(source, "long wh_count WH_POINTERS(WH_TAKE_OFFSET))\n{\n"
                              "    WH_POINTERS(WH_ADD_OFFSET)\n");
    offer(source, kernel, "n", "wh_size");
    offer(source, kernel, "tid", "WH_THREAD");
    offer(source, kernel, "cta_start", "(long)WH_BLOCK * WH_BLOCK_SIZE");
    offer(source, kernel, "total_threads", "(long)WH_BLOCKS * WH_BLOCK_SIZE");
    whi_source_printf(source,
                      "    const long wh_thread = (long)WH_BLOCK * WH_BLOCK_SIZE + WH_THREAD;\n"
                      "    const long wh_threads = (long)WH_BLOCKS * WH_BLOCK_SIZE;\n    {");
    write_fragment(source, "before_loop", kernel->source.before_loop);
    if (((const whi_fold_key *)recipe->key)->wide)
        whi_source_printf(
            source, "    ;for (long wh_k = wh_thread; wh_k < wh_count; wh_k += wh_threads) {\n");
    else
        whi_source_printf(
            source, "    ;const long wh_share = (wh_count + wh_threads - 1) / wh_threads;\n"
                    "    const long wh_end = wh_least((wh_thread + 1) * wh_share, wh_count);\n"
                    "    for (long wh_k = wh_thread * wh_share; wh_k < wh_end; wh_k++) {\n");
    whi_source_printf(source, "        long i = wh_start + wh_k * wh_step;\n        (void)i;\n");
    write_operation(source, kernel);
    whi_source_printf(source, "    }");
    write_fragment(source, "after_loop", kernel->source.after_loop);
    whi_source_printf(source, "    ;}\n}\n");
}

/* A function that evaluates a fragment with the kernel's arguments in scope. */
static void write_function(whi_source *source, const wh_array_kernel *kernel, const char *head,
                           const char *label, const char *fragment)
{
    whi_source_printf(source, "WH_FUNCTION wh_sum %s\n{\n", head);
    for (size_t k = 0; k < kernel->names.count; k++) {
        whi_source_printf(source, "    WH_UNUSED ");
        declare(source, kernel, k);
        whi_source_printf(source, " = wh_in.%s;\n", kernel->names.at[k]);
    }
    if (kernel->source.kind == WH_KERNEL_REDUCTION)
        offer(source, kernel, "n", "wh_in.wh_size");
    if (strstr(head, "wh_k"))
        whi_source_printf(source, "    const long i = wh_in.wh_start + wh_k * wh_in.wh_step;\n"
                                  "    (void)i;\n");
    whi_source_printf(source, "    return (");
    write_fragment(source, label, fragment);
    whi_source_printf(source, ");\n}\n");
}

static void write_reduction_inputs(whi_source *source, const wh_array_kernel *kernel)
{
    whi_source_printf(source, "typedef struct {\n");
    for (size_t k = 0; k < kernel->names.count; k++) {
        declare(source, kernel, k);
        whi_source_printf(source, ";\n");
    }
    whi_source_printf(source,
                      "    long wh_start, wh_step, wh_size;\n} wh_inputs;\n#define WH_ARGUMENTS");
    for (size_t k = 0; k < kernel->names.count; k++)
        whi_source_printf(source, " %s,", kernel->names.at[k]);
    whi_source_printf(source, " wh_start, wh_step, wh_size\n");
    write_function(
        source, kernel,
        "wh_read(const wh_inputs WH_REFERENCE wh_in, wh_i64 wh_at_x, wh_i64 wh_at_y, wh_i64 wh_k)",
        "operation", kernel->source.operation);
}

/* The loops that follow the fragments have lower-case names such as `length`, which the user's
 * macros must not replace. One that the arguments mention is still needed there. */
static void undefine(whi_source *source, const wh_array_kernel *kernel, const char *marker,
                     const char *text)
{
    while ((text = strstr(text, marker))) {
        text += strlen(marker);
        text += strspn(text, " \t");
        int length = 0;
        while (in_identifier(text[length]))
            length++;
        bool needed = !islower((unsigned char)*text);
        for (const char *at = kernel->source.arguments; *at && !needed; at++)
            needed = !strncmp(at, text, (size_t)length) && !in_identifier(at[length]) &&
                     (at == kernel->source.arguments || !in_identifier(at[-1]));
        if (!needed)
            whi_source_printf(source, "#undef %.*s\n", length, text);
    }
}

static void write_fold(whi_source *source, const whi_recipe *recipe)
{
    const wh_array_kernel *kernel = recipe->data;
    const wh_array_kernel_source *own = &kernel->source;
    write_preamble(source, kernel);
    write_pointers(source, kernel);
    whi_source_printf(source, "#define WH_PARAMETERS ");
    write_parameters(source, kernel);
    whi_source_printf(source,
                      "\ntypedef %s wh_sum, wh_out, wh_x, wh_y;\n"
                      "WH_ASSERT(sizeof(wh_sum) == %d, the_type_must_have_the_size_of_the_dtype);\n"
                      "#define wh_finish(sum, length) (sum)\n"
                      "WH_FUNCTION wh_sum wh_combine(wh_sum a, wh_sum b)\n{\n    return (",
                      type_of(source, kernel), (int)wh_dtype_size(own->dtype));
    write_fragment(source, "combine", own->combine);
    whi_source_printf(source, ");\n}\n");
    if (own->kind == WH_KERNEL_REDUCTION)
        write_reduction_inputs(source, kernel);
    else
        whi_source_printf(source, "typedef struct { const WH_GLOBAL wh_x *x, *y; } wh_inputs;\n"
                                  "#define WH_ARGUMENTS x, x\n"
                                  "#define wh_lift(x, y, i) ((void)(y), x)\n"
                                  "#define wh_read(in, at, unused, i) (in).x[at]\n");
    write_function(source, kernel, "wh_neutral(const wh_inputs WH_REFERENCE wh_in)", "neutral",
                   *own->neutral ? own->neutral : "WH_ANY_VALUE(wh_sum)");
    undefine(source, kernel, "#define ", own->preamble);
    for (const char *const *option = own->options; *option; option++)
        undefine(source, kernel, "-D", *option);
    whi_fold_write(source, recipe);
}

whi_recipe whi_custom_recipe(wh_array_kernel *kernel)
{
    bool folds = kernel->source.kind != WH_KERNEL_ELEMENTWISE;
    return (whi_recipe){.write = folds ? write_fold : write_elementwise,
                        .names = {kernel->source.name},
                        .list = &kernel->compiled,
                        .options = &kernel->compiling,
                        .data = kernel};
}
