/* Reads a cubin's kernels, variables and the places of its kernels' parameters. */
#include "backend/cuda/manifest.h"
#include "base/elf.h"
#include "base/scan.h"

#include <string.h>

/* The section .nv.info.KERNEL is a run of attributes. Each starts with this. */
typedef struct attribute {
    uint8_t format, topic;
    uint16_t size; /* of what follows, in the sized format; in the others it is the value itself */
} attribute;

typedef struct parameter_record {
    uint32_t unused;
    uint16_t index, offset;
    uint32_t size_and_flags;
} parameter_record;

enum {
    FORMAT_SIZED = 4,
    TOPIC_PARAMETER = 0x17,       /* its size is in the top 14 bits */
    TOPIC_LARGE_PARAMETER = 0x45, /* its size is in the low 16 bits */
    TOPIC_PARAMETER_BYTES = 0x19,
    SYMBOL_IS_KERNEL = 0x10,   /* in st_other */
    SYMBOL_TYPE_VARIABLE = 13, /* in relocatable code, in place of STT_OBJECT */
};

static bool is_whole(const whi_signature *signature, uint32_t total_bytes)
{
    uint32_t end = 0;
    for (uint32_t i = 0; i < signature->count; i++) {
        if (!signature->params[i].size || signature->params[i].offset < end)
            return false;
        end = signature->params[i].offset + signature->params[i].size;
    }
    return end == total_bytes;
}

/* NVIDIA does not document this section, so what it says is used only if it adds up. */
static wh_status read_parameters(const whi_elf_section *info, whi_signature *signature)
{
    uint32_t total_bytes = 0;
    attribute head;
    for (uint64_t at = 0; info->data && at + sizeof head <= info->size;) {
        memcpy(&head, info->data + at, sizeof head);
        at += sizeof head;
        if (head.topic == TOPIC_PARAMETER_BYTES)
            total_bytes = head.size;
        if (head.format != FORMAT_SIZED)
            continue;
        parameter_record record;
        if ((head.topic == TOPIC_PARAMETER || head.topic == TOPIC_LARGE_PARAMETER) &&
            head.size == sizeof record && at + sizeof record <= info->size) {
            memcpy(&record, info->data + at, sizeof record);
            uint32_t size = head.topic == TOPIC_PARAMETER ? record.size_and_flags >> 18
                                                          : record.size_and_flags & UINT16_MAX;
            WHI_TRY(whi_signature_put(signature, record.index,
                                      (wh_param){WH_PARAM_UNKNOWN, size, record.offset}));
        }
        at += head.size;
    }
    signature->is_known = is_whole(signature, total_bytes);
    return WH_OK;
}

static wh_status read_symbol(const whi_elf *elf, const whi_elf_symbol *symbol,
                             whi_manifest *manifest)
{
    size_t size = strlen(symbol->name);
    whi_elf_section home;
    whi_signature *signature = NULL;
    if (symbol->section == SHN_UNDEF)
        whi_manifest_add_import(manifest, symbol->name, size);
    else if (symbol->type == STT_FUNC && symbol->other & SYMBOL_IS_KERNEL)
        return whi_manifest_add_kernel(manifest, symbol->name, size, &signature);
    else if ((symbol->type == STT_OBJECT || symbol->type == SYMBOL_TYPE_VARIABLE) &&
             whi_elf_section_at(elf, symbol->section, &home) && !strstr(home.name, ".shared") &&
             !strstr(home.name, ".constant0"))
        whi_manifest_add_global(manifest, symbol->name, size);
    return WH_OK;
}

wh_status whi_cubin_read(const void *cubin, size_t size, whi_manifest *manifest)
{
    static const char info_prefix[] = ".nv.info.";
    whi_elf elf;
    WHI_TRY(whi_elf_open(cubin, size, &elf));
    if (elf.header.e_machine != EM_CUDA)
        return whi_fail(WH_ERROR_VALUE, "the image holds code for a CPU, not for a CUDA device");
    manifest->is_relocatable = elf.header.e_type == ET_REL;

    whi_elf_symbol symbol;
    for (uint32_t i = 0; whi_elf_symbol_at(&elf, i, &symbol); i++)
        WHI_TRY(read_symbol(&elf, &symbol, manifest));
    whi_elf_section section;
    for (uint32_t i = 0; whi_elf_section_at(&elf, i, &section); i++) {
        if (!whi_starts_with(section.name, info_prefix))
            continue;
        whi_signature *signature =
            whi_manifest_signature(manifest, section.name + strlen(info_prefix));
        if (signature)
            WHI_TRY(read_parameters(&section, signature));
    }
    return WH_OK;
}
