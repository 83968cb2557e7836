/* What a CUDA image holds, read without a driver.
 *
 * An image that Wherry compiled is a real cubin or real PTX, followed by notes: lines of text,
 * which are comments to PTX and lie past the end of a cubin's ELF structure. They hold what the
 * code does not say: the kinds and names of parameters, the symbols of instances, the libraries to
 * link. */
#ifndef WHI_BACKEND_CUDA_MANIFEST_H
#define WHI_BACKEND_CUDA_MANIFEST_H

#include "base/text.h"
#include "base/words.h"

#include <wherry/module.h>

typedef struct whi_signature {
    wh_param *params;
    uint32_t count;
    bool is_known;     /* false if the image does not say even how many there are */
    char *description; /* as given to whi_signature_describe, or NULL */
    char *names;       /* what the params' names point into */
} whi_signature;

typedef enum whi_code_format { WHI_CODE_PTX, WHI_CODE_CUBIN, WHI_CODE_FATBIN } whi_code_format;

typedef struct whi_manifest {
    whi_code_format format;
    size_t code_size;          /* without the notes */
    whi_words kernels;         /* their symbols; a fatbin's are not known */
    whi_signature *signatures; /* one for each */
    whi_words globals;
    whi_words instances, instance_symbols; /* "scale<float>", and its symbol */
    whi_words libraries, library_dirs;
    bool is_relocatable, needs_device_runtime, calls_printf;
} whi_manifest;

/* `image` is followed by a NUL. Free the manifest whatever the outcome. */
WH_MUST_USE wh_status whi_manifest_read(const void *image, size_t size, whi_manifest *manifest);
void whi_manifest_write_notes(const whi_manifest *manifest, whi_text *image);
void whi_manifest_free(whi_manifest *manifest);

/* NULL if there is no kernel with that symbol. */
whi_signature *whi_manifest_signature(const whi_manifest *manifest, const char *symbol);

/* Finds a kernel by any name that wh_module_kernel takes. */
WH_MUST_USE wh_status whi_manifest_find_kernel(const whi_manifest *manifest, const char *name,
                                               size_t *index);

/* `description` is a letter for each kind, a space, and the names between commas: "ppfi x,y,,n".
 * One that has the wrong number of kinds is ignored, and so are the wrong number of names. */
WH_MUST_USE wh_status whi_signature_describe(whi_signature *signature, const char *description);

/* The rest is for the readers of each format. */
WH_MUST_USE wh_status whi_manifest_add_kernel(whi_manifest *manifest, const char *symbol,
                                              size_t symbol_size, whi_signature **signature);
void whi_manifest_add_global(whi_manifest *manifest, const char *symbol, size_t symbol_size);
void whi_manifest_add_import(whi_manifest *manifest, const char *symbol, size_t symbol_size);
WH_MUST_USE wh_status whi_signature_put(whi_signature *signature, uint32_t index, wh_param param);
WH_MUST_USE wh_status whi_ptx_read(const char *ptx, size_t size, whi_manifest *manifest);
WH_MUST_USE wh_status whi_cubin_read(const void *cubin, size_t size, whi_manifest *manifest);

#endif
