/* Which line of the user's program made a call. Any thread may use these, under any lock. */
#ifndef WHI_OBSERVE_SITE_H
#define WHI_OBSERVE_SITE_H

#include <stdbool.h>
#include <stdint.h>

/* Small and dense, so it can index a table. A line of C may have several, one for each call. */
typedef uint32_t whi_site;

enum { WHI_NO_SITE = 0, WHI_MOST_SITES = 1 << 15 };

/* The site of the library call that this thread is in: what the hook of wh_set_source_hook says,
 * or without one the first caller outside Wherry's libraries. It reads no file. */
whi_site whi_site_here(void);

/* The site of a memory access that this thread has been stopped at: in a signal handler, with the
 * instruction that faulted, or else in a call to the C library. It may block, so hold no lock. */
whi_site whi_site_of_access(const void *instruction);

/* Whether sites are an interpreter's. */
bool whi_sites_are_scripted(void);

/* "heat.py:31"; "main+0x4c in heat" without debug information; or "an unknown line". The text lasts
 * for ever, and may hold any bytes. The first call for a site in C reads the program's file. */
const char *whi_site_text(whi_site site);

#endif
