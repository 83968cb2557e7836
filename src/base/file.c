#include "base/file.h"

#include "base/embedded.h"
#include "base/util.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static wh_status cannot(const char *verb, const char *path)
{
    int cause = errno;
    char reason[128];
    return whi_fail(cause == ENOENT || cause == ENOTDIR ? WH_ERROR_NOT_FOUND : WH_ERROR_SYSTEM,
                    "cannot %s %s: %s", verb, path, strerror_r(cause, reason, sizeof reason));
}

wh_status whi_path_set(whi_path *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(path->text, sizeof path->text, format, args);
    va_end(args);
    if (size < 0 || (size_t)size >= sizeof path->text)
        return whi_fail(WH_ERROR_VALUE, "the path that starts %.80s is too long", path->text);
    return WH_OK;
}

void whi_path_to_parent(whi_path *path)
{
    char *slash = strrchr(path->text, '/');
    if (slash)
        slash[slash == path->text] = '\0';
    else
        memcpy(path->text, ".", sizeof ".");
}

bool whi_file_exists(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

void whi_file_stamp(const char *path, whi_text *stamp)
{
    struct stat facts;
    if (stat(path, &facts) == 0)
        whi_text_printf(stamp, "%s %lld %lld.%09ld\n", path, (long long)facts.st_size,
                        (long long)facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
}

bool whi_is_trusted(const struct stat *facts)
{
    return (facts->st_uid == geteuid() || facts->st_uid == 0) &&
           !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

static wh_status read_all(int file, const char *path, bool must_trust, whi_text *contents)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return cannot("read", path);
    if (!S_ISREG(facts.st_mode))
        return whi_fail(WH_ERROR_SYSTEM, "cannot read %s: it is not a regular file", path);
    if (must_trust && !whi_is_trusted(&facts))
        return whi_fail(WH_ERROR_SYSTEM, "cannot trust %s: other users can write it", path);

    /* Files may grow, and those under /proc claim to be empty. */
    const size_t step = 4 * WHI_KIB;
    for (size_t room = (size_t)facts.st_size + step;;) {
        size_t before = contents->size;
        char *into = whi_text_extend(contents, room);
        if (!into)
            return whi_out_of_memory();
        ssize_t got = read(file, into, room);
        whi_text_truncate(contents, before + (got > 0 ? (size_t)got : 0));
        if (got == 0)
            return WH_OK;
        if (got < 0 && errno != EINTR)
            return cannot("read", path);
        room = whi_max(room - (contents->size - before), step);
    }
}

static wh_status read_file(const char *path, bool must_trust, whi_text *contents)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return cannot("open", path);
    wh_status status = read_all(file, path, must_trust, contents);
    close(file);
    return status;
}

wh_status whi_file_read(const char *path, whi_text *contents)
{
    return read_file(path, false, contents);
}

wh_status whi_file_read_trusted(const char *path, whi_text *contents)
{
    return read_file(path, true, contents);
}

bool whi_write_all(int file, const char *bytes, size_t size)
{
    while (size) {
        ssize_t put = write(file, bytes, size);
        if (put < 0 && errno == EINTR)
            continue;
        if (put <= 0)
            return false;
        bytes += put;
        size -= (size_t)put;
    }
    return true;
}

wh_status whi_file_write(const char *path, const void *bytes, size_t size)
{
    whi_path draft;
    WHI_TRY(whi_path_set(&draft, "%s.XXXXXX", path));
    int file = mkostemp(draft.text, O_CLOEXEC);
    if (file < 0)
        return cannot("create", path);
    bool written = whi_write_all(file, bytes, size);
    if (close(file) == 0 && written && rename(draft.text, path) == 0)
        return WH_OK;
    wh_status status = cannot("write", path);
    unlink(draft.text);
    return status;
}

wh_status whi_folder_make(const char *path)
{
    whi_path partial;
    WHI_TRY(whi_path_set(&partial, "%s/", path));
    for (char *slash = strchr(partial.text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial.text, S_IRWXU) != 0 && errno != EEXIST)
            return cannot("make the folder", partial.text);
        *slash = '/';
    }
    /* The final slash makes this fail for anything but a folder. */
    return access(partial.text, F_OK) == 0 ? WH_OK : cannot("make the folder", path);
}

static wh_status make_temporary_in(const char *root, whi_path *path)
{
    if (!root || *root != '/' || access(root, W_OK | X_OK) != 0)
        root = "/tmp";
    WHI_TRY(whi_path_set(path, "%s/wherry-XXXXXX", root));
    return mkdtemp(path->text) ? WH_OK : cannot("make a temporary folder in", root);
}

wh_status whi_folder_make_temporary(whi_path *path)
{
    return make_temporary_in(whi_setting("TMPDIR"), path);
}

wh_status whi_folder_make_plain_temporary(whi_path *path)
{
    const char *root = whi_setting("TMPDIR");
    bool is_plain = root;
    for (const char *at = root; is_plain && *at; at++)
        is_plain = isalnum((unsigned char)*at) || strchr("/._-+@", *at);
    return make_temporary_in(is_plain ? root : NULL, path);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *walk)
{
    (void)facts, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

void whi_folder_remove(const char *path)
{
    enum { OPEN_FOLDERS = 8 };
    (void)nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

wh_status whi_folder_unpack(const char *folder, const char *prefix)
{
    size_t prefix_size = strlen(prefix);
    for (const whi_embedded_file *file = whi_embedded_files; file->path; file++) {
        if (strncmp(file->path, prefix, prefix_size) != 0)
            continue;
        whi_path path;
        WHI_TRY(whi_path_set(&path, "%s/%s", folder, file->path + prefix_size));
        if (strchr(file->path + prefix_size, '/')) {
            whi_path parent = path;
            whi_path_to_parent(&parent);
            WHI_TRY(whi_folder_make(parent.text));
        }
        WHI_TRY(whi_file_write(path.text, file->text, file->size));
    }
    return WH_OK;
}
