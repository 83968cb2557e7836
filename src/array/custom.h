/* The user's own kernels. */
#ifndef WHI_ARRAY_CUSTOM_H
#define WHI_ARRAY_CUSTOM_H

#include "array/fold.h"
#include "base/words.h"
#include "core/object.h"

/* For which `i` the operation touches `x[i]`. */
typedef enum whi_reach {
    WHI_REACH_UNKNOWN,
    WHI_REACH_BY_DATA, /* under conditions, none of which looks at `i` */
    WHI_REACH_ALWAYS
} whi_reach;

typedef struct whi_use {
    int64_t element_size; /* 0 if it is not known */
    whi_reach reach;
} whi_use;

struct wh_array_kernel {
    whi_object object;
    wh_array_kernel_source source; /* its strings, never NULL, are in `strings` */
    whi_words strings, options;
    whi_words declarations, names; /* of each argument */
    whi_use *uses;                 /* likewise */
    bool returns;                  /* the operation has a `return;` */
    bool knows_its_thread;         /* a fragment asks which thread or block runs it */
    wh_compile_options compiling;
    whi_kernel_list compiled;
};

/* All but its key, which is a whi_fold_key. An elementwise kernel reads only `wide` there. */
whi_recipe whi_custom_recipe(wh_array_kernel *kernel);

/* The dtype of an argument that is a complex number by value, or WH_DTYPE_AUTO. */
wh_dtype whi_custom_complex(const wh_array_kernel *kernel, size_t argument);

/* Whether an argument points to const. */
bool whi_custom_only_reads(const wh_array_kernel *kernel, size_t argument);

/* Fills in `uses`, `returns` and `knows_its_thread`. */
WH_MUST_USE wh_status whi_custom_study(wh_array_kernel *kernel);

/* `array` is what the kernel will be given, and `last` the greatest `i`. */
WH_MUST_USE wh_status whi_custom_check_bounds(const wh_array_kernel *kernel, size_t argument,
                                              const wh_array *array, int64_t last);

#endif
