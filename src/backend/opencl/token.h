/* OpenCL's memory has handles where the rest of Wherry has addresses. So each handle is lent a
 * range of addresses that no real memory can have, and the core does its arithmetic on those. */
#ifndef WHI_BACKEND_OPENCL_TOKEN_H
#define WHI_BACKEND_OPENCL_TOKEN_H

#include "backend/backend.h"
#include "backend/opencl/driver.h"

enum { WHI_CL_OFFSET_BITS = 40 };

typedef struct whi_cl_object {
    cl_mem mem;
    cl_sampler sampler; /* a texture has both */
    struct whi_cl_context *home;
    uint64_t size;
    bool is_image;
} whi_cl_object;

static inline uint64_t whi_cl_token_offset(uint64_t address)
{
    return address & (((uint64_t)1 << WHI_CL_OFFSET_BITS) - 1);
}

/* Neither retains nor releases the handles. */
wh_status whi_cl_token_create(const whi_cl_object *object, uint64_t *address);
void whi_cl_token_destroy(uint64_t address);

/* NULL if the address is not in a live token's range. */
const whi_cl_object *whi_cl_token_find(uint64_t address);

#endif
