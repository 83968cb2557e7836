#include "backend/cpu/exec/binary.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "base/util.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static uint64_t machine;

static void identify_machine(void)
{
    uint64_t features[8] = {0};
#ifdef __x86_64__
    /* Leaves out the registers that differ from one core to the next. */
    static const unsigned leaves[] = {1, 7, 0x80000001};
    for (size_t i = 0; i < WHI_COUNT(leaves); i++) {
        unsigned a = 0, b = 0, c = 0, d = 0;
        __get_cpuid_count(leaves[i], 0, &a, &b, &c, &d);
        features[2 * i] = (uint64_t)a << 32 | (leaves[i] == 7 ? b : 0);
        features[2 * i + 1] = (uint64_t)c << 32 | d;
    }
#else
    features[0] = getauxval(AT_HWCAP);
    features[1] = getauxval(AT_HWCAP2);
#endif
    machine = whi_hash(whi_embedded_digest, strlen(whi_embedded_digest),
                       whi_hash(features, sizeof features, 0));
}

uint64_t whi_cpu_machine(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_machine);
    return machine;
}

bool whi_cpu_is_shared_variable(const whi_elf_symbol *symbol)
{
    return symbol->type == STT_TLS && !strstr(symbol->name, "whi_") &&
           !strstr(symbol->name, "__tls_guard") &&
           strncmp(symbol->name, "_ZGV", 4) != 0; /* not a constructor's guard */
}

/* Each function and variable has a section to itself, so relocations show what reaches what. */
typedef struct node {
    uint32_t relocations; /* the section that patches this one, or 0 */
    uint32_t visitor;     /* the last kernel to reach it, plus one */
    uint32_t next;        /* in the list of those to visit */
    uint64_t shared_bytes;
} node;

static void describe_sections(const whi_elf *object, node *nodes)
{
    whi_elf_section section;
    for (uint32_t i = 0; whi_elf_section_at(object, i, &section); i++)
        if (section.type == SHT_RELA && section.info < object->section_count)
            nodes[section.info].relocations = i;

    whi_elf_symbol symbol;
    for (uint32_t i = 0; whi_elf_symbol_at(object, i, &symbol); i++)
        if (whi_cpu_is_shared_variable(&symbol) && symbol.section < object->section_count)
            nodes[symbol.section].shared_bytes += symbol.size;
}

static uint64_t reachable_shared(const whi_elf *object, node *nodes, uint32_t root,
                                 uint32_t visitor)
{
    uint64_t bytes = 0;
    nodes[root].visitor = visitor;
    nodes[root].next = 0;
    for (uint32_t at = root; at; at = nodes[at].next) {
        bytes += nodes[at].shared_bytes;
        whi_elf_section patches;
        whi_elf_relocation relocation;
        whi_elf_symbol target;
        if (!whi_elf_section_at(object, nodes[at].relocations, &patches))
            continue;
        for (uint64_t i = 0; whi_elf_relocation_at(&patches, i, &relocation); i++) {
            if (!whi_elf_symbol_at(object, relocation.symbol, &target) || !target.section ||
                target.section >= object->section_count || nodes[target.section].visitor == visitor)
                continue;
            nodes[target.section].visitor = visitor;
            nodes[target.section].next = nodes[at].next;
            nodes[at].next = target.section;
        }
    }
    return bytes;
}

wh_status whi_cpu_measure_shared(const whi_elf *object, whi_text *sizes)
{
    node *nodes = calloc(object->section_count + 1, sizeof *nodes);
    if (!nodes)
        return whi_out_of_memory();
    describe_sections(object, nodes);
    for (uint32_t kernel = 0;; kernel++) {
        char name[32];
        snprintf(name, sizeof name, "whi_entry_%u", kernel);
        whi_elf_symbol entry;
        if (!whi_elf_find_symbol(object, name, &entry) || entry.section >= object->section_count)
            break;
        uint32_t bytes = (uint32_t)whi_min(
            reachable_shared(object, nodes, entry.section, kernel + 1), UINT32_MAX);
        whi_text_append(sizes, &bytes, sizeof bytes);
    }
    free(nodes);
    return whi_text_check(sizes);
}
