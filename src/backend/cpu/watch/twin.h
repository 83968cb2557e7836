/* Under the checker, pinned memory is mapped twice, so that the host's view can be protected while
 * the device works through its own. Any thread may call these. */
#ifndef WHI_BACKEND_CPU_WATCH_TWIN_H
#define WHI_BACKEND_CPU_WATCH_TWIN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct whi_twins {
    char *device, *host;
    size_t size;
} whi_twins;

/* False if it cannot be done, or if there are many already. */
bool whi_twins_map(size_t size, whi_twins *twins);
void whi_twins_unmap(whi_twins twins);

#endif
