/* What the cpu compiler gives and the loader takes: a header, a uint32_t for each kernel with its
 * static shared bytes, the source's name and text if it can be watched, and a shared library. */
#ifndef WHI_BACKEND_CPU_EXEC_BINARY_H
#define WHI_BACKEND_CPU_EXEC_BINARY_H

#include "base/elf.h"
#include "base/text.h"

#define WHI_CPU_BINARY_MAGIC "WHERRYc"

typedef struct whi_cpu_binary {
    char magic[8];
    uint64_t machine;  /* whi_cpu_machine() where it was compiled */
    uint64_t checksum; /* of all that follows the header */
    uint32_t flushes_denormals;
    uint32_t kernel_count;
    uint64_t source_bytes; /* with a NUL after the name and after the text; 0 if it is plain */
} whi_cpu_binary;

/* Tells apart processors' instruction sets, and versions of Wherry's headers. */
uint64_t whi_cpu_machine(void);

/* Of the thread-local variables, those that the source declared. */
bool whi_cpu_is_shared_variable(const whi_elf_symbol *symbol);

/* Appends a uint32_t for each kernel in an object file: the shared memory that it can reach. */
WH_MUST_USE wh_status whi_cpu_measure_shared(const whi_elf *object, whi_text *sizes);

#endif
