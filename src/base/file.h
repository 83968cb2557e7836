/* Whole files, and folders. Failures name the path and the system's reason. */
#ifndef WHI_BASE_FILE_H
#define WHI_BASE_FILE_H

#include "base/text.h"

#include <limits.h>
#include <sys/stat.h>

typedef struct whi_path {
    char text[PATH_MAX];
} whi_path;

/* Formats a path; one that is too long is an error. The arguments must not lie in `path`. */
WH_MUST_USE wh_status whi_path_set(whi_path *path, const char *format, ...) WHI_PRINTF(2);

/* Drops the last component: "a/b" becomes "a", and "a" becomes ".". */
void whi_path_to_parent(whi_path *path);

/* Whether the path leads to a regular file. */
bool whi_file_exists(const char *path);

/* Appends a line that changes when the file is replaced or written, or nothing if it is absent. */
void whi_file_stamp(const char *path, whi_text *stamp);

/* Appends a regular file's contents. One that does not exist gives WH_ERROR_NOT_FOUND. */
WH_MUST_USE wh_status whi_file_read(const char *path, whi_text *contents);

/* Whether only this user and root can write a file or folder, and whi_file_read of such a file. */
bool whi_is_trusted(const struct stat *facts);
WH_MUST_USE wh_status whi_file_read_trusted(const char *path, whi_text *contents);

/* In one piece if it can. It is safe in a signal handler, and leaves a failure in errno. */
bool whi_write_all(int file, const char *bytes, size_t size);

/* Replaces the file in one step, so readers see all of the old or all of the new. Only its owner
 * may read it. It is not flushed to the disk. */
WH_MUST_USE wh_status whi_file_write(const char *path, const void *bytes, size_t size);

/* Makes the folder and any missing parents, for their owner alone. */
WH_MUST_USE wh_status whi_folder_make(const char *path);

/* Makes a new private folder under TMPDIR or /tmp. Its path is absolute. */
WH_MUST_USE wh_status whi_folder_make_temporary(whi_path *path);

/* The same, under /tmp if a shell would make something of TMPDIR's name. */
WH_MUST_USE wh_status whi_folder_make_plain_temporary(whi_path *path);

/* Removes a folder and all in it, as far as it can. Links are not followed. */
void whi_folder_remove(const char *path);

/* Writes the embedded files whose paths start with `prefix` under `folder`, without that prefix:
 * with "cpu/", src/kernel/cpu/prelude.h becomes folder/prelude.h. */
WH_MUST_USE wh_status whi_folder_unpack(const char *folder, const char *prefix);

#endif
