#include "backend/cpu/watch/twin.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* A process can have only so many mappings, and each fork copies these bytes. */
enum { MOST_PAIRS = 1024, MOST_BYTES = 512 << 20 };

typedef struct pair {
    whi_twins twins;
    char *heirloom; /* during a fork, the copy that the child will have */
} pair;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pair pairs[MOST_PAIRS];
static size_t pair_count, bytes_mapped;

static char *map(size_t size, int sharing)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

/* Only shared memory can be mapped twice, but without the checker a child gets its own copy. */
static void before_fork(void)
{
    pthread_mutex_lock(&lock);
    for (pair *each = pairs; each < pairs + pair_count; each++)
        if ((each->heirloom = map(each->twins.size, MAP_PRIVATE)) != MAP_FAILED)
            memcpy(each->heirloom, each->twins.device, each->twins.size);
}

static void in_parent(void)
{
    for (const pair *each = pairs; each < pairs + pair_count; each++)
        if (each->heirloom != MAP_FAILED)
            munmap(each->heirloom, each->twins.size);
    pthread_mutex_unlock(&lock);
}

static void in_child(void)
{
    for (const pair *each = pairs; each < pairs + pair_count; each++)
        if (each->heirloom != MAP_FAILED)
            mremap(each->heirloom, each->twins.size, each->twins.size,
                   MREMAP_MAYMOVE | MREMAP_FIXED, each->twins.host);
    pair_count = bytes_mapped = 0;
    pthread_mutex_unlock(&lock);
}

static void follow_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

static bool map_twice(size_t size, whi_twins *twins)
{
    char *device = map(size, MAP_SHARED);
    if (device == MAP_FAILED)
        return false;
    *twins = (whi_twins){device, mremap(device, 0, size, MREMAP_MAYMOVE), size};
    if (twins->host == MAP_FAILED)
        munmap(device, size);
    return twins->host != MAP_FAILED;
}

bool whi_twins_map(size_t size, whi_twins *twins)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, follow_forks);
    pthread_mutex_lock(&lock);
    bool is_mapped =
        pair_count < MOST_PAIRS && size <= MOST_BYTES - bytes_mapped && map_twice(size, twins);
    if (is_mapped) {
        pairs[pair_count++] = (pair){*twins};
        bytes_mapped += size;
    }
    pthread_mutex_unlock(&lock);
    return is_mapped;
}

void whi_twins_unmap(whi_twins twins)
{
    pthread_mutex_lock(&lock);
    for (size_t i = pair_count; i-- > 0;) {
        if (pairs[i].twins.host == twins.host) {
            pairs[i] = pairs[--pair_count];
            bytes_mapped -= twins.size;
        }
    }
    pthread_mutex_unlock(&lock);
    munmap(twins.host, twins.size);
    munmap(twins.device, twins.size);
}
