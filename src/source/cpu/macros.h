/* Preprocessing for the many sources whose only directives are `#define NAME value` and
 * `#pragma unroll`. */
#ifndef WHI_SOURCE_CPU_MACROS_H
#define WHI_SOURCE_CPU_MACROS_H

#include "base/text.h"

/* Appends the source with its macros expanded and its directives left in place. Returns false if it
 * needs a real preprocessor: for anything more, or for one of `other_macros`, whose names each
 * stand between spaces. Then `out` holds nothing of use. */
bool whi_expand_plain_macros(const whi_text *source, const char *other_macros, whi_text *out);

/* How many bytes at the start of the source, in whole lines, hold its #includes and #ifs. 0 if they
 * do not stand apart from what follows, or may not come out the same each time. */
size_t whi_heading_size(const whi_text *source);

#endif
