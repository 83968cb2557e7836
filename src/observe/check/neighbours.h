/* The other libraries in the process. None of these needs the checker's lock. */
#ifndef WHI_OBSERVE_CHECK_NEIGHBOURS_H
#define WHI_OBSERVE_CHECK_NEIGHBOURS_H

#include <stdbool.h>

typedef enum whi_neighbour {
    WHI_NEIGHBOUR_CUDA,      /* it can wait for the device, or queue work on it */
    WHI_NEIGHBOUR_MESSAGING, /* it lets other processes or devices reach into memory */
    WHI_NEIGHBOUR_KINDS
} whi_neighbour;

bool whi_neighbour_is_loaded(whi_neighbour kind);

/* What should stand for the function `symbol` in the library at `path`; NULL to leave it. */
typedef void *(*whi_stand_in)(const char *path, const char *symbol);

/* Points the imports of the libraries that are new since the last call at their stand-ins. False if
 * some import could not be, now or before. It takes the loader's lock, so hold no other. */
bool whi_neighbours_divert(whi_stand_in stand_in);

#endif
