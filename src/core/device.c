#include "core/device.h"

#include "base/util.h"
#include "base/workers.h"
#include "core/object.h"
#include "core/observer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const whi_backend *const backends[WH_BACKEND_COUNT] = {[WH_BACKEND_CUDA] = &whi_cuda_backend,
                                                              [WH_BACKEND_CPU] = &whi_cpu_backend,
                                                              [WH_BACKEND_OPENCL] =
                                                                  &whi_cl_backend};

typedef struct roster {
    bool loaded;
    whi_error failure;
    wh_device *devices;
    int count;
    wh_device *unlisted;
} roster;

static roster rosters[WH_BACKEND_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static wh_status describe(wh_backend kind, int index, wh_device *device)
{
    wh_device_info *info = &device->info;
    device->backend = backends[kind];
    WHI_TRY(device->backend->device_describe(index, info));
    info->backend = kind;
    info->index = index;
    (void)snprintf(info->id, sizeof info->id, "%s:%d", device->backend->name, index);
    return WH_OK;
}

static wh_status list_devices(wh_backend kind, roster *list)
{
    const whi_backend *backend = backends[kind];
    WHI_TRY(whi_workers_check());
    WHI_TRY(whi_observers_start());
    WHI_TRY(backend->device_count(&list->count));
    /* A driver has threads and state from here on, which a forked child would lack. */
    if (kind != WH_BACKEND_CPU)
        whi_guard_against_fork();
    list->devices = calloc((size_t)list->count, sizeof *list->devices);
    if (!list->devices)
        return whi_out_of_memory();
    for (int i = 0; i < list->count; i++)
        WHI_TRY(describe(kind, i, &list->devices[i]));
    return WH_OK;
}

const char *wh_backend_name(wh_backend backend)
{
    return (unsigned)backend < WH_BACKEND_COUNT ? backends[backend]->name : NULL;
}

wh_status wh_device_count(wh_backend backend, int *count)
{
    WHI_REQUIRE(count);
    *count = 0;
    if (!wh_backend_name(backend))
        return whi_fail(WH_ERROR_VALUE, "there is no back end number %d", (int)backend);
    roster *list = &rosters[backend];
    pthread_mutex_lock(&lock);
    if (!list->loaded)
        whi_error_keep(&list->failure, list_devices(backend, list));
    list->loaded = true;
    pthread_mutex_unlock(&lock);
    WHI_TRY(whi_error_raise(&list->failure));
    *count = list->count;
    return WH_OK;
}

wh_status wh_device_get(wh_backend backend, int index, wh_device **device)
{
    WHI_REQUIRE(device);
    *device = NULL;
    int count = 0;
    WHI_TRY(wh_device_count(backend, &count));
    if (index < 0 || index >= count)
        return whi_fail(WH_ERROR_NOT_FOUND, "there is no device %s:%d: the last one is %s%s",
                        backends[backend]->name, index, rosters[backend].devices[count - 1].info.id,
                        backend == WH_BACKEND_CPU ? ", and WHERRY_CPU_DEVICES makes more" : "");
    *device = &rosters[backend].devices[index];
    return WH_OK;
}

static wh_status find_unlisted(wh_backend kind, int index, wh_device **device)
{
    for (*device = rosters[kind].unlisted; *device; *device = (*device)->next_unlisted)
        if ((*device)->info.index == index)
            return WH_OK;
    wh_device *added = calloc(1, sizeof *added);
    wh_status status = added ? describe(kind, index, added) : whi_out_of_memory();
    if (status != WH_OK) {
        free(added);
        return status;
    }
    added->next_unlisted = rosters[kind].unlisted;
    *device = rosters[kind].unlisted = added;
    return WH_OK;
}

wh_status whi_device_at(wh_backend kind, int index, wh_device **device)
{
    if (index < rosters[kind].count)
        return wh_device_get(kind, index, device);
    pthread_mutex_lock(&lock);
    wh_status status = find_unlisted(kind, index, device);
    pthread_mutex_unlock(&lock);
    return status;
}

static bool parse_index(const char *suffix, int *index)
{
    enum { MOST_DIGITS = 6 };
    *index = 0;
    if (!*suffix)
        return true;
    size_t digits = strspn(suffix + 1, "0123456789");
    if (*suffix != ':' || !digits || digits > MOST_DIGITS || suffix[1 + digits])
        return false;
    *index = (int)strtol(suffix + 1, NULL, 10);
    return true;
}

static wh_status find_named(const char *id, const char *origin, wh_device **device)
{
    for (wh_backend kind = 0; kind < WH_BACKEND_COUNT; kind++) {
        size_t length = strlen(backends[kind]->name);
        int index = 0;
        if (strncmp(id, backends[kind]->name, length) == 0 && parse_index(id + length, &index))
            return wh_device_get(kind, index, device);
    }
    return whi_fail(WH_ERROR_VALUE, "%s \"%s\" is not of the form cpu, cuda, cuda:1 or opencl:0",
                    origin, id);
}

static wh_status find_best(wh_device **device)
{
    static atomic_flag announced = ATOMIC_FLAG_INIT;
    wh_status status = wh_device_get(WH_BACKEND_CUDA, 0, device);
    if (status != WH_ERROR_UNAVAILABLE)
        return status;
    WHI_TRY(wh_device_get(WH_BACKEND_CPU, 0, device));
    if (!atomic_flag_test_and_set(&announced))
        (void)fputs("wherry: no GPU found, so kernels run on the CPU (`wherry devices` says why; "
                    "WHERRY_DEVICE=cpu hides this line)\n",
                    stderr);
    return WH_OK;
}

wh_status wh_device_find(const char *id, wh_device **device)
{
    WHI_REQUIRE(device);
    *device = NULL;
    if (id)
        return find_named(id, "the device name", device);
    const char *chosen = whi_setting("WHERRY_DEVICE");
    return chosen ? find_named(chosen, "WHERRY_DEVICE", device) : find_best(device);
}

const wh_device_info *wh_device_describe(const wh_device *device)
{
    return device ? &device->info : NULL;
}
