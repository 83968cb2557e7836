/* Each line is a kernel's name, and then a kind, a size and a name for each parameter. */
#include "backend/opencl/opencl.h"

#include "base/scan.h"
#include "base/util.h"

#include <stdlib.h>

static const char reading[] = "read the program's kernels";

/* The typedefs, structs and enums among a program's parameters. */
typedef struct own_types {
    whi_words names;
    wh_param *params; /* once they have been probed */
} own_types;

static wh_param classify_own(own_types *types, const char *type)
{
    for (size_t i = 0; i < types->names.count; i++)
        if (strcmp(types->names.at[i], type) == 0)
            return types->params ? types->params[i] : (wh_param){WH_PARAM_UNKNOWN};
    /* The array engine passes its own structs exactly, and is spared the second build. */
    if (!types->params && strncmp(type, "wh_", 3) != 0)
        whi_words_add(&types->names, type);
    return (wh_param){WH_PARAM_UNKNOWN};
}

static wh_param classify_value(own_types *types, const char *type)
{
    static const struct {
        const char *name;
        wh_param_kind kind;
        uint32_t size;
    } scalars[] = {{"char", WH_PARAM_SIGNED, 1},  {"uchar", WH_PARAM_UNSIGNED, 1},
                   {"short", WH_PARAM_SIGNED, 2}, {"ushort", WH_PARAM_UNSIGNED, 2},
                   {"int", WH_PARAM_SIGNED, 4},   {"uint", WH_PARAM_UNSIGNED, 4},
                   {"long", WH_PARAM_SIGNED, 8},  {"ulong", WH_PARAM_UNSIGNED, 8},
                   {"half", WH_PARAM_FLOAT, 2},   {"float", WH_PARAM_FLOAT, 4},
                   {"double", WH_PARAM_FLOAT, 8}};
    static const struct {
        const char *suffix;
        uint32_t lanes;
    } widths[] = {{"", 1}, {"2", 2}, {"3", 4}, {"4", 4}, {"8", 8}, {"16", 16}};
    for (size_t i = 0; i < WHI_COUNT(scalars); i++) {
        size_t length = strlen(scalars[i].name);
        for (size_t w = 0; w < WHI_COUNT(widths) && strncmp(type, scalars[i].name, length) == 0;
             w++)
            if (strcmp(type + length, widths[w].suffix) == 0)
                return (wh_param){w ? WH_PARAM_STRUCT : scalars[i].kind,
                                  scalars[i].size * widths[w].lanes};
    }
    return classify_own(types, type);
}

static wh_param classify(own_types *types, cl_kernel kernel, cl_uint index, const char *type)
{
    cl_uint space = 0, access = CL_KERNEL_ARG_ACCESS_NONE;
    if (WHI_CL_ASK(kernel_arg_info, &space, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER))
        return (wh_param){WH_PARAM_UNKNOWN};
    WHI_CL_ASK(kernel_arg_info, &access, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER);
    if (strcmp(type, "sampler_t") == 0)
        return (wh_param){WH_PARAM_SAMPLER, sizeof(uint64_t)};
    if (access != CL_KERNEL_ARG_ACCESS_NONE && !strchr(type, '*'))
        return (wh_param){WH_PARAM_IMAGE, sizeof(uint64_t)};
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
        return classify_value(types, type);
    return (wh_param){space == CL_KERNEL_ARG_ADDRESS_LOCAL ? WH_PARAM_LOCAL : WH_PARAM_POINTER,
                      sizeof(uint64_t)};
}

/* `described` is the program itself, or its twin. */
static wh_status write_signature(cl_program program, cl_program described, const char *name,
                                 own_types *types, whi_text *out)
{
    cl_int result = CL_SUCCESS;
    cl_kernel kernel = whi_cl.kernel_create(program, name, &result);
    WHI_TRY(whi_cl_check(result, reading));
    cl_uint count = 0;
    result = WHI_CL_ASK(kernel_info, &count, kernel, CL_KERNEL_NUM_ARGS);
    if (!result && described != program) {
        whi_cl.kernel_release(kernel);
        kernel = whi_cl.kernel_create(described, name, &result);
        WHI_TRY(whi_cl_check(result, reading));
    }
    whi_text_add(out, name);
    for (cl_uint i = 0; i < count; i++) {
        whi_text type = {0};
        WHI_CL_ASK_TEXT(kernel_arg_info, &type, kernel, i, CL_KERNEL_ARG_TYPE_NAME);
        wh_param param = classify(types, kernel, i, whi_text_string(&type));
        out->failed |= type.failed;
        whi_text_free(&type);
        whi_text_printf(out, " %d %u :", (int)param.kind, param.size);
        WHI_CL_ASK_TEXT(kernel_arg_info, out, kernel, i, CL_KERNEL_ARG_NAME);
    }
    whi_text_add(out, "\n");
    whi_cl.kernel_release(kernel);
    return whi_cl_check(result, reading);
}

static wh_status write_all(cl_program program, cl_program described, own_types *types,
                           whi_text *signatures)
{
    whi_text_truncate(signatures, 0);
    size_t count = 1;
    if (WHI_CL_ASK(program_info, &count, program, CL_PROGRAM_NUM_KERNELS) == CL_SUCCESS && !count)
        return WH_OK;
    whi_text list = {0};
    whi_words names = {0};
    wh_status status = whi_cl_check(
        WHI_CL_ASK_TEXT(program_info, &list, program, CL_PROGRAM_KERNEL_NAMES), reading);
    whi_words_split(&names, list.data, ";");
    for (size_t i = 0; i < names.count && status == WH_OK; i++)
        status = write_signature(program, described, names.at[i], types, signatures);
    signatures->failed |= list.failed || names.failed || types->names.failed;
    whi_words_free(&names);
    whi_text_free(&list);
    return status == WH_OK ? whi_text_check(signatures) : status;
}

/* For a driver that cannot keep parameters while some kernel has none: the same program with one
 * given to each of those, or NULL. */
static cl_program build_twin(const whi_cl_context *context, whi_cl_source source,
                             const char *signatures)
{
    whi_text text = {0}, log = {0};
    for (const char *line = signatures; *line; line = whi_next_line(line)) {
        int length = (int)strcspn(line, " \n");
        if (line[length] != ' ')
            whi_text_printf(&text, "#define %.*s(none) %.*s(int wherry_unused)\n", length, line,
                            length, line);
    }
    whi_text_add(&text, source.text);
    cl_program twin = NULL;
    bool is_built = !text.failed &&
                    whi_cl_build_source(context, (whi_cl_source){text.data, source.options, true},
                                        &log, &twin) == WH_OK;
    whi_text_free(&text);
    whi_text_free(&log);
    return is_built ? twin : NULL;
}

wh_status whi_cl_signatures_write(const whi_cl_context *context, cl_program program,
                                  const whi_cl_source *source, whi_text *signatures)
{
    own_types types = {0};
    cl_program described = program;
    wh_status status = write_all(program, described, &types, signatures);
    cl_program twin = status == WH_OK && source && !source->keeps_arg_info
                          ? build_twin(context, *source, whi_text_string(signatures))
                          : NULL;
    if (twin)
        status = write_all(program, described = twin, &types, signatures);
    if (status == WH_OK && source && types.names.count) {
        types.params = calloc(types.names.count, sizeof *types.params);
        if (types.params)
            whi_cl_probe_types(context, *source, &types.names, types.params);
        status =
            types.params ? write_all(program, described, &types, signatures) : whi_out_of_memory();
    }
    if (twin)
        whi_cl.program_release(twin);
    free(types.params);
    whi_words_free(&types.names);
    return status;
}

static wh_status refuse_name(const char *signatures, const char *name)
{
    whi_text others = {0};
    for (const char *line = signatures; *line; line = whi_next_line(line))
        whi_text_printf(&others, "%s%.*s", others.size ? ", " : "", (int)strcspn(line, " \n"),
                        line);
    whi_error_set(CL_INVALID_KERNEL_NAME, "the program has no kernel named \"%s\"; it has %s", name,
                  others.size ? others.data : "none");
    whi_text_free(&others);
    return WH_ERROR_NOT_FOUND;
}

static bool is_possible(unsigned long kind, unsigned long size)
{
    if (kind == WH_PARAM_UNKNOWN || kind == WH_PARAM_STRUCT)
        return size <= UINT16_MAX;
    if (kind == WH_PARAM_SIGNED || kind == WH_PARAM_UNSIGNED || kind == WH_PARAM_FLOAT)
        return size == 2 || size == 4 || size == 8 || (size == 1 && kind != WH_PARAM_FLOAT);
    return kind <= WH_PARAM_SAMPLER && size == sizeof(uint64_t);
}

/* Cuts `kernel->names` into the parameters' names. */
static wh_status read_params(whi_cl_kernel *kernel, int *count)
{
    *count = 0;
    for (const char *colon = kernel->names.data; (colon = strchr(colon, ':')); colon++)
        ++*count;
    kernel->params = calloc((size_t)*count + 1, sizeof *kernel->params);
    if (!kernel->params)
        return whi_out_of_memory();
    char *at = kernel->names.data;
    uint32_t offset = 0;
    for (wh_param *param = kernel->params; param < kernel->params + *count; param++) {
        unsigned long kind = strtoul(at, &at, 10), size = strtoul(at, &at, 10);
        if (!is_possible(kind, size) || strncmp(at, " :", 2) != 0)
            return whi_fail(WH_ERROR_VALUE, "the module's image is damaged");
        char *name = at + 2;
        at = name + strcspn(name, " ");
        if (*at)
            *at++ = '\0';
        *param = (wh_param){(wh_param_kind)kind, (uint32_t)size, offset, *name ? name : NULL};
        offset += (uint32_t)whi_round_up(size ? size : sizeof(whi_loose_arg), sizeof(uint64_t));
    }
    return WH_OK;
}

wh_status whi_cl_signature_read(const char *signatures, const char *name, whi_cl_kernel *kernel,
                                int *count)
{
    size_t length = strlen(name);
    const char *line = signatures;
    while (*line && (strcspn(line, " \n") != length || strncmp(line, name, length) != 0))
        line = whi_next_line(line);
    if (!*line)
        return refuse_name(signatures, name);
    whi_text_append(&kernel->names, line + length, strcspn(line + length, "\n"));
    WHI_TRY(whi_text_check(&kernel->names));
    return read_params(kernel, count);
}
