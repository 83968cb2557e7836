#include "backend/cuda/tool.h"
#include "base/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static wh_status write_into(const char *folder, const char *name, const char *text)
{
    whi_path path;
    WHI_TRY(whi_path_set(&path, "%s/%s", folder, name));
    whi_path parent = path;
    whi_path_to_parent(&parent);
    WHI_TRY(whi_folder_make(parent.text));
    return whi_file_write(path.text, text, strlen(text));
}

/* nvcc splits the value of an option at commas. */
static void add_escaped(whi_words *command, const char *word)
{
    whi_text escaped = {0};
    for (; *word; word++) {
        if (*word == ',')
            whi_text_add(&escaped, "\\");
        whi_text_append(&escaped, word, 1);
    }
    whi_words_add(command, whi_text_string(&escaped));
    command->failed |= escaped.failed;
    whi_text_free(&escaped);
}

/* nvcc runs its tools through a shell. It puts macros and paths in double quotes, and escapes
 * nothing. */
static bool is_safe_in_quotes(const char *word)
{
    return !strpbrk(word, "$`\"\\\n");
}

static bool is_safe_bare(const char *word)
{
    return !strpbrk(word, "$`\"\\\n';&|<>(){}[]*?#~");
}

static wh_status check_safe(const whi_words *options)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *word = options->at[i];
        bool is_quoted = word[0] == '-' && word[1] && strchr("DUI", word[1]);
        if (!(is_quoted ? is_safe_in_quotes : is_safe_bare)(word))
            return whi_fail(WH_ERROR_VALUE,
                            "this source needs nvcc, which would hand the option %s to a shell",
                            word);
    }
    return whi_words_check(options);
}

/* A folder with an awkward name is reached through a link. */
static wh_status add_folder(const char *path, const char *scratch, whi_words *folders)
{
    whi_path real, link;
    if (is_safe_in_quotes(path)) {
        whi_words_add(folders, path);
    } else if (realpath(path, real.text)) {
        WHI_TRY(whi_path_set(&link, "%s/folder-%zu", scratch, folders->count));
        if (symlink(real.text, link.text) != 0)
            return whi_fail(WH_ERROR_SYSTEM, "cannot link to %s: %s", path, strerror(errno));
        whi_words_add(folders, link.text);
    }
    return whi_words_check(folders);
}

static wh_status list_options(const whi_options *given, const char *folder, whi_words *options)
{
    whi_options linked = *given;
    linked.include_dirs = (whi_words){0};
    wh_status status = WH_OK;
    for (size_t i = 0; status == WH_OK && i < given->include_dirs.count; i++)
        status = add_folder(given->include_dirs.at[i], folder, &linked.include_dirs);
    whi_words_printf(options, "-I%s", folder);
    whi_tool_add_options(&linked, options);
    whi_words_add_all(options, "--compiler-options=", &given->host);
    whi_words_add_all(options, "", &given->nvcc);
    whi_words_free(&linked.include_dirs);
    return status == WH_OK ? check_safe(options) : status;
}

static wh_status list_command(const whi_tool_input *input, const char *folder, whi_words *command)
{
    whi_words options = {0};
    wh_status status = list_options(input->options, folder, &options);
    /* Its own temporary files are named on those command lines too. */
    whi_words_add(command, "/usr/bin/env");
    whi_words_printf(command, "TMPDIR=%s", folder);
    whi_words_add(command, input->toolkit->nvcc.text);
    whi_words_add(command, input->stops_at_ptx ? "--ptx" : "--cubin");
    whi_words_printf(command, "--gpu-architecture=sm_%s", input->architecture);
    whi_words_add(command, "-Wno-deprecated-gpu-targets");
    for (size_t i = 0; i < options.count; i++)
        add_escaped(command, options.at[i]);
    /* The PTX on the way to a cubin carries the descriptors. */
    whi_words_add(command, "--keep");
    whi_words_printf(command, "--keep-dir=%s", folder);
    whi_words_printf(command, "--output-file=%s/" WHI_UNIT_STEM ".%s", folder,
                     input->stops_at_ptx ? "ptx" : "cubin");
    whi_words_printf(command, "%s/" WHI_UNIT_MAIN, folder);
    whi_words_free(&options);
    return status == WH_OK ? whi_words_check(command) : status;
}

static wh_status read_product(const char *folder, const char *extension, whi_text *product)
{
    whi_path path;
    WHI_TRY(whi_path_set(&path, "%s/" WHI_UNIT_STEM ".%s", folder, extension));
    wh_status status = whi_file_read(path.text, product);
    return status == WH_ERROR_NOT_FOUND ? WH_ERROR_COMPILE : status;
}

static wh_status run_in(const char *folder, const whi_tool_input *input, whi_words *command,
                        whi_tool_output *output)
{
    const whi_cuda_unit *unit = input->unit;
    WHI_TRY(write_into(folder, WHI_UNIT_MAIN, unit->main.data));
    for (size_t i = 0; i < unit->names.count; i++)
        WHI_TRY(write_into(folder, unit->names.at[i], unit->texts.at[i]));
    WHI_TRY(list_command(input, folder, command));

    int exit_code = 0;
    WHI_TRY(whi_process_run(whi_words_list(command), &output->log, &exit_code));
    if (exit_code != 0) {
        if (!output->log.size)
            whi_text_printf(&output->log, "error: nvcc ended with status %d\n", exit_code);
        return whi_fail(WH_ERROR_COMPILE, "nvcc cannot compile the source");
    }
    WHI_TRY(read_product(folder, "ptx", &output->ptx));
    return input->stops_at_ptx ? WH_OK : read_product(folder, "cubin", &output->cubin);
}

wh_status whi_nvcc_run(const whi_tool_input *input, whi_tool_output *output)
{
    whi_path folder;
    WHI_TRY(whi_folder_make_plain_temporary(&folder));
    whi_words command = {0};
    wh_status status = run_in(folder.text, input, &command, output);
    whi_words_free(&command);
    whi_folder_remove(folder.text);
    return status;
}
