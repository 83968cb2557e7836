/* Writes findings to standard error, once for each kind and pair of sites. */
#ifndef WHI_OBSERVE_CHECK_FINDING_H
#define WHI_OBSERVE_CHECK_FINDING_H

#include "base/text.h"
#include "observe/check/check.h"

typedef struct whi_finding {
    const char *kind;
    bool is_error;
    whi_site sites[2];
    uint64_t detail; /* tells apart findings that share the rest */
    whi_text text;
} whi_finding;

/* Reads WHERRY_CHECK_TALLY, the file that gets a line for each error. */
void whi_findings_start(void);

/* False if it has been reported before. Otherwise add lines, and close it. */
bool whi_finding_open(whi_finding *finding, const char *format, ...) WHI_PRINTF(2);

/* A line that starts with a place in the program. */
void whi_finding_at(whi_finding *finding, const char *place, const char *format, ...) WHI_PRINTF(3);

/* "race.py:7: kernel blur writes it on stream 2" */
void whi_finding_deed(whi_finding *finding, const whi_deed *deed, const char *verb);

/* `doubt`, which may be NULL, says why it is only a warning. */
void whi_finding_close(whi_finding *finding, const char *doubt, const char *fix);

#endif
