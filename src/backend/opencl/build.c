#include "backend/opencl/opencl.h"

#include <fcntl.h>
#include <unistd.h>

static const char building[] = "build the program";

/* Gives the closing quote, or NULL if there is none. */
static const char *read_quoted(const char *at, whi_text *folder)
{
    for (; *at && *at != '"'; at++) {
        at += *at == '\\' && (at[1] == '"' || at[1] == '\\');
        whi_text_append(folder, at, 1);
    }
    return *at ? at : NULL;
}

/* Drivers disagree on how to quote a folder with a space in its name, and some have no way. So it
 * is opened, and named by its descriptor. */
static void rename_folders(const char *options, whi_text *renamed, whi_text *descriptors)
{
    static const char opening[] = " -I \"";
    whi_text folder = {0};
    for (const char *start, *end; (start = strstr(options, opening)) &&
                                  (end = read_quoted(start + strlen(opening), &folder));
         options = end + 1) {
        int descriptor = open(whi_text_string(&folder), O_PATH | O_DIRECTORY | O_CLOEXEC);
        renamed->failed |= folder.failed;
        whi_text_truncate(&folder, 0);
        whi_text_append(renamed, options, (size_t)(start - options));
        if (descriptor < 0)
            continue;
        whi_text_printf(renamed, " -I /proc/self/fd/%d", descriptor);
        whi_text_append(descriptors, &descriptor, sizeof descriptor);
        if (descriptors->failed)
            close(descriptor);
    }
    whi_text_free(&folder);
    whi_text_add(renamed, options);
}

static cl_int build(cl_program program, const char *options)
{
    whi_text renamed = {0}, descriptors = {0};
    rename_folders(options, &renamed, &descriptors);
    cl_int result =
        renamed.failed || descriptors.failed
            ? CL_OUT_OF_HOST_MEMORY
            : whi_cl.program_build(program, 0, NULL, whi_text_string(&renamed), NULL, NULL);
    for (size_t i = 0; i < descriptors.size / sizeof(int); i++)
        close(((int *)(void *)descriptors.data)[i]);
    whi_text_free(&renamed);
    whi_text_free(&descriptors);
    return result;
}

bool whi_cl_platform_is(const whi_cl_context *context, const char *name)
{
    whi_text own = {0};
    WHI_CL_ASK_TEXT(platform_info, &own, context->platform, CL_PLATFORM_NAME);
    bool is = strcmp(whi_text_string(&own), name) == 0;
    whi_text_free(&own);
    return is;
}

/* NVIDIA's driver says this of every kernel. */
static void drop_noise(whi_text *log)
{
    for (char *found;
         (found = strstr(whi_text_string(log), "is a kernel, so overriding noinline"));) {
        char *start = found, *end = found + strcspn(found, "\n");
        while (start > log->data && start[-1] != '\n')
            start--;
        end += *end != '\0';
        memmove(start, end, strlen(end) + 1);
        whi_text_truncate(log, log->size - (size_t)(end - start));
    }
}

wh_status whi_cl_build(const whi_cl_context *context, cl_program program, const char *options,
                       whi_text *log)
{
    cl_int result = build(program, options);
    for (cl_uint i = 0; i < context->device_count && !log->size; i++) {
        WHI_CL_ASK_TEXT(program_build_info, log, program, context->devices[i],
                        CL_PROGRAM_BUILD_LOG);
        drop_noise(log);
        if (strspn(whi_text_string(log), " \t\r\n") == log->size)
            whi_text_truncate(log, 0);
    }
    wh_status status = whi_cl_check(result, building);
    if (status == WH_OK || !log->size)
        return status;
    return whi_fail_native(status, result, "%s\n%s", wh_error_message(), log->data);
}

wh_status whi_cl_build_source(const whi_cl_context *context, whi_cl_source source, whi_text *log,
                              cl_program *program)
{
    cl_int result = CL_SUCCESS;
    cl_program made = whi_cl.program_from_source(context->handle, 1, &source.text, NULL, &result);
    WHI_TRY(whi_cl_check(result, building));
    whi_text options = {0};
    whi_text_printf(&options, "%s%s", source.keeps_arg_info ? "-cl-kernel-arg-info" : "",
                    source.options);
    wh_status status =
        options.failed ? whi_out_of_memory() : whi_cl_build(context, made, options.data, log);
    whi_text_free(&options);
    if (status == WH_OK)
        *program = made;
    else
        whi_cl.program_release(made);
    return status;
}
