#include "observe/check/finding.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/util.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SLOTS = 1 << 13 };

static uint64_t reported[SLOTS];
static char *tally_path;

void whi_findings_start(void)
{
    const char *path = whi_setting("WHERRY_CHECK_TALLY");
    tally_path = path ? strdup(path) : NULL;
}

/* A crowded table forgets, and then a finding is repeated. */
static bool is_new(const whi_finding *finding)
{
    enum { PROBES = 16 };
    const whi_site *sites = finding->sites;
    uint64_t parts[] = {whi_min(sites[0], sites[1]), whi_max(sites[0], sites[1]), finding->detail,
                        finding->is_error};
    uint64_t key = whi_hash(parts, sizeof parts, whi_hash(finding->kind, strlen(finding->kind), 0));
    uint64_t *slot = &reported[key % SLOTS];
    for (unsigned i = 1; i < PROBES && *slot && *slot != key; i++)
        slot = &reported[(key + i) % SLOTS];
    bool is_known = *slot == key;
    *slot = key;
    return !is_known;
}

static void end_line(whi_finding *finding, const char *format, va_list arguments)
{
    char *line = NULL;
    if (vasprintf(&line, format, arguments) < 0)
        return;
    whi_text_printf(&finding->text, "%s\n", line);
    free(line);
}

bool whi_finding_open(whi_finding *finding, const char *format, ...)
{
    if (!is_new(finding))
        return false;
    whi_text_printf(&finding->text, "wherry: %s[%s]: ", finding->is_error ? "error" : "warning",
                    finding->kind);
    va_list arguments;
    va_start(arguments, format);
    end_line(finding, format, arguments);
    va_end(arguments);
    return true;
}

void whi_finding_at(whi_finding *finding, const char *place, const char *format, ...)
{
    whi_text_printf(&finding->text, "  %s: ", place);
    va_list arguments;
    va_start(arguments, format);
    end_line(finding, format, arguments);
    va_end(arguments);
}

void whi_finding_deed(whi_finding *finding, const whi_deed *deed, const char *verb)
{
    char stream[32] = "the default stream";
    if (deed->stream)
        (void)snprintf(stream, sizeof stream, "stream %u", deed->stream);
    whi_finding_at(finding, whi_site_text(deed->site), "%s %s on %s%s%s", deed->name, verb, stream,
                   deed->replay_site ? ", in the graph replayed at " : "",
                   deed->replay_site ? whi_site_text(deed->replay_site) : "");
}

static void add_to_tally(const char *kind)
{
    int file = tally_path ? open(tally_path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    char line[64];
    whi_write_all(file, line, (size_t)snprintf(line, sizeof line, "%s\n", kind));
    close(file);
}

void whi_finding_close(whi_finding *finding, const char *doubt, const char *fix)
{
    if (doubt)
        whi_finding_at(finding, "note", "%s", doubt);
    whi_finding_at(finding, "fix", "%s", fix);
    whi_write_all(STDERR_FILENO, finding->text.data, finding->text.size);
    whi_text_free(&finding->text);
    if (finding->is_error)
        add_to_tally(finding->kind);
}
