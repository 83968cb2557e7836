#include "backend/recent.h"

#include "base/util.h"
#include "base/words.h"

#include <pthread.h>
#include <stdio.h>

whi_recent whi_recent_on_cuda, whi_recent_on_opencl;

/* Keeps names alive while they are read. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void keep_copies(whi_recent *recent, const char *name)
{
    for (unsigned i = 0; i < WHI_RECENT_COUNT; i++) {
        const char *expected = name;
        if (atomic_compare_exchange_strong(&recent->names[i], &expected, recent->kept[i]))
            (void)snprintf(recent->kept[i], sizeof recent->kept[i], "%s", name);
    }
}

void whi_recent_let_go(const char *name)
{
    pthread_mutex_lock(&lock);
    keep_copies(&whi_recent_on_cuda, name);
    keep_copies(&whi_recent_on_opencl, name);
    pthread_mutex_unlock(&lock);
}

void whi_recent_explain(whi_recent *recent)
{
    whi_words names = {0};
    pthread_mutex_lock(&lock);
    for (unsigned age = 0, newest = recent->newest; age < WHI_RECENT_COUNT; age++) {
        const char *name = recent->names[(newest + WHI_RECENT_COUNT - age) % WHI_RECENT_COUNT];
        if (name && !whi_words_contain(&names, name))
            whi_words_add(&names, name);
    }
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < names.count; i++)
        whi_error_set(wh_error_native_code(), "%s%s%s", wh_error_message(),
                      i ? ", " : ". The latest launches, newest first: ", names.at[i]);
    whi_words_free(&names);
}
