#include "backend/cpu/cpu.h"
#include "backend/cpu/image.h"
#include "backend/cpu/sampler.h"
#include "backend/cpu/watch/owned.h"

#include "base/util.h"

#include <stdlib.h>

typedef struct image {
    whi_cpu_image layout; /* first, because copies take the image for this */
    whi_memory memory;
} image;

static uint64_t row_bytes(const wh_image_options *shape)
{
    return shape->width * whi_channel_bytes(shape->format.type) * shape->format.channels;
}

static uint64_t slice_count(const wh_image_options *shape)
{
    return whi_max(shape->depth + shape->layers, 1);
}

static wh_status image_create(void *context, const wh_image_options *shape, void **created)
{
    image *self = malloc(sizeof *self);
    if (!self)
        return whi_out_of_memory();
    uint64_t pitch = row_bytes(shape), rows = whi_max(shape->height, 1);
    self->memory =
        (whi_memory){.kind = WH_MEMORY_DEVICE, .size = pitch * rows * slice_count(shape)};
    wh_status status = whi_cpu_memory_acquire(context, 0, &self->memory);
    if (status != WH_OK) {
        free(self);
        return status;
    }
    self->layout = (whi_cpu_image){(void *)(uintptr_t)self->memory.address, pitch, rows};
    whi_owned_add(self->layout.data, self->memory.size);
    *created = self;
    return WH_OK;
}

static void image_destroy(void *context, void *self)
{
    whi_owned_remove(((image *)self)->layout.data);
    whi_cpu_memory_release(context, &((image *)self)->memory);
    free(self);
}

static wh_status texture_create(void *context, const whi_texels *texels,
                                const wh_sampling *sampling, uint64_t *handle)
{
    (void)context;
    whi_cpu_sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return whi_out_of_memory();
    const wh_image_options *shape = &texels->shape;
    const whi_cpu_image *layout = texels->image;
    uint64_t pitch = layout ? layout->row_pitch : texels->row_pitch;
    uint64_t rows = whi_max(shape->height, 1);
    *sampler = (whi_cpu_sampler){
        .object = {.data = layout ? layout->data : (void *)(uintptr_t)texels->address,
                   .row_pitch = pitch,
                   .slice_pitch = pitch * rows,
                   .width = (int)shape->width,
                   .height = (int)rows,
                   .depth = (int)slice_count(shape),
                   .row_bytes = layout ? (int)pitch : 0},
        .format = shape->format,
        .sampling = *sampling};
    whi_cpu_sampler_start(sampler);
    whi_owned_add(sampler, sizeof *sampler);
    *handle = (uintptr_t)sampler;
    return WH_OK;
}

static wh_status surface_create(void *context, const whi_texels *texels, uint64_t *handle)
{
    return texture_create(context, texels, &(wh_sampling){0}, handle);
}

static void destroy(void *context, uint64_t handle)
{
    (void)context;
    whi_owned_remove((void *)(uintptr_t)handle);
    free((void *)(uintptr_t)handle);
}

const whi_texture_backend whi_cpu_textures = {
    .image_create = image_create,
    .image_destroy = image_destroy,
    .texture_create = texture_create,
    .texture_destroy = destroy,
    .surface_create = surface_create,
    .surface_destroy = destroy,
};
