#ifndef WHI_BASE_THREAD_H
#define WHI_BASE_THREAD_H

#include "base/error.h"

#include <pthread.h>

/* Starts a thread that leaves the program's own signals to the program's own threads. */
WH_MUST_USE wh_status whi_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                       void *data);

#endif
