#ifndef WHI_CORE_IMAGE_H
#define WHI_CORE_IMAGE_H

#include "backend/texture.h"
#include "core/fence.h"
#include "core/object.h"

struct wh_image {
    whi_object object;
    wh_context *context;
    void *native;
    /* Its extent as a copy sees it: none is zero, and layers count as slices. */
    uint64_t row_bytes, rows, slices;
    uint32_t texel_bytes;
    wh_image_options shape;
    whi_retiree retiree;
    atomic_bool is_with_gl; /* it is an OpenGL object's, which is not mapped */
    bool is_borrowed;       /* so `native` is not destroyed with it */
};

/* Makes an image around a back end's one, and takes that over even if it fails. Given NULL, the
 * image borrows whatever its `native` is later set to. */
WH_MUST_USE wh_status whi_image_wrap(wh_context *context, const wh_image_options *shape,
                                     void *native, wh_image **image);

/* The largest extents that GPUs take. They bind every device, so that what runs on the CPU runs on
 * a GPU too. */
typedef struct whi_shape_limit {
    const char *kind; /* for messages */
    uint64_t width, height, slices;
} whi_shape_limit;

WH_MUST_USE wh_status whi_shape_check(const wh_image_options *shape, const whi_shape_limit *limit);

/* Checks a format, and fills in its default. */
WH_MUST_USE wh_status whi_texel_format_settle(wh_texel_format *format);

#endif
