#include "source/includes.h"

#include "base/file.h"
#include "base/scan.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void free_file(whi_source_file *file)
{
    for (uint32_t i = 0; i < file->include_count; i++)
        free(file->includes[i].name);
    free(file->includes);
    whi_tokens_free(&file->tokens);
    whi_text_free(&file->text);
    free(file->path);
    free(file);
}

/* Takes over `text` on success. */
static wh_status add_file(whi_sources *sources, whi_text *text)
{
    WHI_TRY(whi_text_check(text));
    whi_source_file **files =
        realloc(sources->files, (sources->count + 1) * sizeof(whi_source_file *));
    if (!files)
        return whi_out_of_memory();
    sources->files = files;
    whi_source_file *file = calloc(1, sizeof *file);
    if (!file)
        return whi_out_of_memory();
    wh_status status = whi_tokenize(whi_text_string(text), text->size, &file->tokens);
    if (status != WH_OK) {
        free(file);
        return status;
    }
    file->text = *text;
    *text = (whi_text){0};
    files[sources->count++] = file;
    return WH_OK;
}

/* Finds the file among those known, or reads it. */
static wh_status adopt(whi_sources *sources, const whi_path *path, uint32_t *index)
{
    whi_path folder = *path;
    whi_path_to_parent(&folder);
    struct stat facts;
    if (stat(folder.text, &facts) != 0 || sources->count == WHI_SOURCE_MAX_FILES)
        return whi_fail(WH_ERROR_NOT_FOUND, "cannot follow the include of %s", path->text);
    for (uint32_t i = WHI_FILE_FIRST_HEADER; i < sources->count; i++) {
        const whi_source_file *file = sources->files[i];
        if (file->folder_inode == facts.st_ino && file->folder_device == facts.st_dev &&
            strcmp(whi_base_name(file->path), whi_base_name(path->text)) == 0) {
            *index = i;
            return WH_OK;
        }
    }

    whi_text text = {0};
    struct stat own;
    wh_status status =
        stat(path->text, &own) == 0 ? whi_source_check_size((size_t)own.st_size) : WH_OK;
    if (status == WH_OK)
        status = whi_file_read(path->text, &text);
    if (status == WH_OK && strlen(whi_text_string(&text)) != text.size)
        status = whi_fail(WH_ERROR_VALUE, "%s is not text", path->text);
    whi_source_mend_line_ends(&text);
    if (status == WH_OK)
        status = add_file(sources, &text);
    whi_text_free(&text);
    WHI_TRY(status);
    *index = sources->count - 1;
    whi_source_file *file = sources->files[*index];
    file->folder_device = facts.st_dev;
    file->folder_inode = facts.st_ino;
    file->path = strdup(path->text);
    return file->path ? WH_OK : whi_out_of_memory();
}

static bool is_in(const char *folder, const char *name, whi_path *path)
{
    return whi_path_set(path, "%s/%s", folder, name) == WH_OK && whi_file_exists(path->text);
}

/* `beside` is the folder to try first, if any. */
static bool search(const char *name, const char *beside, const whi_words *folders, whi_path *path)
{
    if (*name == '/')
        return is_in("", name + 1, path);
    if (beside && is_in(beside, name, path))
        return true;
    for (size_t i = 0; i < folders->count; i++)
        if (is_in(folders->at[i], name, path))
            return true;
    return false;
}

static wh_status follow(whi_sources *sources, uint32_t from, uint32_t token,
                        const whi_words *folders)
{
    whi_source_file *file = sources->files[from];
    whi_include *includes = realloc(file->includes, (file->include_count + 1) * sizeof *includes);
    if (!includes)
        return whi_out_of_memory();
    file->includes = includes;
    whi_text spelling = {0};
    whi_tokens_spell(&file->tokens, token, token + 1, &spelling);
    char *name = spelling.failed ? NULL : strndup(spelling.data + 1, spelling.size - 2);
    whi_text_free(&spelling);
    if (!name)
        return whi_out_of_memory();
    whi_include *include = &includes[file->include_count++];
    *include = (whi_include){token, WHI_NO_FILE, name};

    whi_path beside, path;
    WHI_TRY(whi_path_set(&beside, "%s", file->path ? file->path : ""));
    whi_path_to_parent(&beside);
    bool looks_beside = *file->tokens.at[token].text == '"' && from != WHI_FILE_SOURCE;
    if (!search(name, looks_beside ? beside.text : NULL, folders, &path))
        return WH_OK;
    wh_status status = adopt(sources, &path, &include->file);
    sources->is_complete &= status == WH_OK;
    if (status == WH_ERROR_COMPILE)
        return whi_fail(status, "%s: %s", path.text, wh_error_message());
    return status == WH_ERROR_MEMORY ? status : WH_OK;
}

static bool hides_a_header(const whi_tokens *tokens, uint32_t at)
{
    bool lacks_name = whi_token_at(tokens, at + 2)->kind != WHI_TOKEN_HEADER;
    if (whi_token_is(&tokens->at[at], "__has_include"))
        return lacks_name && whi_token_is(whi_token_at(tokens, at + 1), "(");
    return whi_token_is_directive(tokens, at, "include_next") ||
           (lacks_name && whi_token_is_directive(tokens, at, "include import"));
}

static wh_status follow_all(whi_sources *sources, uint32_t from, const whi_words *folders)
{
    const whi_tokens *tokens = &sources->files[from]->tokens;
    for (uint32_t i = 0; i < tokens->count; i++) {
        if (tokens->at[i].kind == WHI_TOKEN_HEADER)
            WHI_TRY(follow(sources, from, i, folders));
        else if (tokens->at[i].in_directive && hides_a_header(tokens, i))
            sources->is_complete = false;
    }
    return WH_OK;
}

wh_status whi_sources_gather(const char *source, const whi_options *options, whi_sources *sources)
{
    *sources = (whi_sources){.is_complete = true};
    whi_text text = {0};
    whi_text_add(&text, source);
    wh_status status = add_file(sources, &text);
    if (status == WH_OK) {
        for (size_t i = 0; i < options->pre_includes.count; i++)
            whi_text_printf(&text, "#include \"%s\"\n", options->pre_includes.at[i]);
        status = add_file(sources, &text);
    }
    whi_text_free(&text);
    for (uint32_t i = 0; status == WH_OK && i < sources->count; i++)
        status = follow_all(sources, i, &options->include_dirs);
    return status;
}

void whi_sources_free(whi_sources *sources)
{
    for (uint32_t i = 0; i < sources->count; i++)
        free_file(sources->files[i]);
    free(sources->files);
    *sources = (whi_sources){0};
}
