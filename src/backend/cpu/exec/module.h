/* A kernel of a loaded module, as the executor sees it. */
#ifndef WHI_BACKEND_CPU_EXEC_MODULE_H
#define WHI_BACKEND_CPU_EXEC_MODULE_H

#include "backend/cpu/kernel.h"
#include "kernel/cpu/abi.h"

#include <stdatomic.h>

typedef struct whi_cpu_kernel {
    const whi_cpu_entry *entry;
    size_t module_number;            /* the loader's, as locals.h has it */
    const struct whi_layout *layout; /* NULL unless it can be watched */
    bool portable_fibers, flushes_denormals;
    uint32_t max_threads, static_shared_bytes;
    atomic_uint allowed_shared_bytes;
    atomic_int carveout, cache_config; /* kept only to be read back */
    /* Picoseconds that a thread took in the last launch; 0 before the first. */
    _Atomic uint64_t thread_cost;
    atomic_int uncontested_launches; /* still to go before its atomics are suspected again */

    wh_param *params;
    char *param_names;
} whi_cpu_kernel;

#endif
