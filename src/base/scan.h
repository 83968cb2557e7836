/* Looking into strings, without copying them. */
#ifndef WHI_BASE_SCAN_H
#define WHI_BASE_SCAN_H

#include <stdbool.h>
#include <string.h>

static inline bool whi_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The same, for text that need not end with a NUL. */
static inline bool whi_bytes_start_with(const char *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(text, prefix, strlen(prefix)) == 0;
}

/* After the last line comes the NUL. */
static inline const char *whi_next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

/* A path's last component. */
static inline const char *whi_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
