/* The cpu back end's objects, and its slots for backend.h, by the file that has them. */
#ifndef WHI_BACKEND_CPU_CPU_H
#define WHI_BACKEND_CPU_CPU_H

#include "backend/cpu/kernel.h"
#include "backend/cpu/queue.h"
#include "backend/cpu/stopwatch.h"

#include <stdatomic.h>

enum { WHI_CPU_LIMIT_COUNT = 3, WHI_CPU_ALIGNMENT = 512 };

typedef struct whi_cpu_context {
    whi_cpu_queues queues;
    _Atomic uint64_t allocated;
    /* Settings that mean nothing here, kept so that they read back. */
    _Atomic int64_t limits[WHI_CPU_LIMIT_COUNT], cache_config;
} whi_cpu_context;

/* device.c. The device's memory is what the machine had to spare when the back end started. */
uint64_t whi_cpu_memory_total(void);
wh_status whi_cpu_device_count(int *count);
wh_status whi_cpu_device_describe(int index, wh_device_info *info);
wh_status whi_cpu_context_open(int index, void **context, void **default_stream);
void whi_cpu_context_close(void *context);
wh_status whi_cpu_context_synchronize(void *context);
wh_status whi_cpu_fault_take(void *context);

/* memory.c */
wh_status whi_cpu_memory_available(void *context, uint64_t *free_bytes);
wh_status whi_cpu_memory_acquire(void *context, unsigned flags, whi_memory *memory);
void whi_cpu_memory_release(void *context, const whi_memory *memory);

/* stream.c; the slots that only order work are in queue.h */
wh_status whi_cpu_stream_create(void *context, unsigned flags, unsigned priority, void **stream);
wh_status whi_cpu_stream_call(void *stream, void (*run)(void *), void *data);
wh_status whi_cpu_launch(void *stream, const whi_launch *launch);

/* copy.c */
wh_status whi_cpu_copy(void *stream, const whi_copy *copy);
wh_status whi_cpu_fill(void *stream, const whi_fill *fill);

/* native.c */
extern const whi_native_backend whi_cpu_native;

#endif
