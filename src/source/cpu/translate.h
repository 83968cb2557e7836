/* Translates preprocessed CUDA C, with src/kernel/cpu/prelude.h before it, into plain C++. */
#ifndef WHI_SOURCE_CPU_TRANSLATE_H
#define WHI_SOURCE_CPU_TRANSLATE_H

#include "base/text.h"

typedef struct whi_translation {
    const char *own_folder;       /* where the preprocessor found Wherry's headers */
    const char *const *instances; /* ended by a NULL */
    bool may_rewrite;             /* whether kernels may be rewritten for speed */
    bool is_watched;              /* whether WHI_WATCHED was defined */
    unsigned rewritten;           /* set to how many were */
} whi_translation;

/* Appends to `out`. Mistakes in the source are left for the C++ compiler to describe, at the user's
 * own lines. Rewritten kernels assert what the translator could not know about types, so if they
 * do not compile, translate again without `may_rewrite`. */
WH_MUST_USE wh_status whi_translate(whi_text *source, whi_translation *job, whi_text *out);

#endif
