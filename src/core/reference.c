/* Binding a module's texture<> and surface<> variables; see kernel/common/wherry_references.h. */
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/module.h"
#include "core/texture.h"

#include <stdlib.h>

/* As that header lays the variable out, this follows the handle. It never changes, so it can be
 * read while another thread binds. */
typedef struct declaration {
    uint32_t tag;
    uint8_t kind, channel_bytes, channels, normalized;
} declaration;

enum { HANDLE_BYTES = 8, TEXTURE_TAG = 0x54455852, SURFACE_TAG = 0x53555246 };

typedef struct whi_reference {
    wh_buffer *variable; /* not counted: it is part of the module */
    wh_reference_info info;
    pthread_mutex_t lock; /* keeps `bound` in step with the writes to the variable */
    whi_view *bound;
    struct whi_reference *next;
} whi_reference;

void whi_references_free(whi_reference *first)
{
    for (whi_reference *next; first; first = next) {
        next = first->next;
        whi_release(first->bound);
        pthread_mutex_destroy(&first->lock);
        free(first);
    }
}

static wh_channel_type channel_type_of(const declaration *declared)
{
    bool is_signed = declared->kind == 'i';
    if (!is_signed && declared->kind != 'u')
        return WH_CHANNEL_F32;
    if (declared->channel_bytes == 1)
        return is_signed ? WH_CHANNEL_I8 : WH_CHANNEL_U8;
    if (declared->channel_bytes == 2)
        return is_signed ? WH_CHANNEL_I16 : WH_CHANNEL_U16;
    return is_signed ? WH_CHANNEL_I32 : WH_CHANNEL_U32;
}

static wh_status read_declaration(wh_buffer *variable, const char *name, wh_reference_info *info)
{
    declaration declared = {0};
    if (variable->size == HANDLE_BYTES + sizeof declared)
        WHI_TRY(wh_download(wh_context_stream(variable->context), &declared,
                            wh_at(variable, HANDLE_BYTES), sizeof declared));
    if (declared.tag != TEXTURE_TAG && declared.tag != SURFACE_TAG)
        return whi_fail(WH_ERROR_NOT_FOUND, "the variable %s is not a texture or surface reference",
                        name);
    *info = (wh_reference_info){.is_surface = declared.tag == SURFACE_TAG,
                                .normalized_reads = declared.normalized,
                                .format = {channel_type_of(&declared), declared.channels}};
    return WH_OK;
}

/* Adds `fresh`, if it is given, unless the module knows that variable already. */
static whi_reference *look_up(wh_module *module, const wh_buffer *variable, whi_reference *fresh)
{
    pthread_mutex_lock(&module->lock);
    whi_reference **link = &module->references;
    while (*link && (*link)->variable != variable)
        link = &(*link)->next;
    whi_reference *found = *link ? *link : (*link = fresh);
    pthread_mutex_unlock(&module->lock);
    return found;
}

static wh_status find(wh_module *module, const char *name, whi_reference **reference)
{
    wh_buffer *variable = NULL;
    WHI_TRY(wh_module_global(module, name, &variable));
    whi_release(variable); /* the caller's module keeps it */
    if ((*reference = look_up(module, variable, NULL)))
        return WH_OK;

    wh_reference_info info;
    WHI_TRY(read_declaration(variable, name, &info));
    whi_reference *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return whi_out_of_memory();
    *fresh = (whi_reference){variable, info, PTHREAD_MUTEX_INITIALIZER};
    if ((*reference = look_up(module, variable, fresh)) != fresh)
        free(fresh);
    return WH_OK;
}

wh_status wh_module_reference(wh_module *module, const char *name, wh_reference_info *info)
{
    WHI_REQUIRE(module);
    WHI_REQUIRE(name);
    WHI_REQUIRE(info);
    whi_reference *reference = NULL;
    whi_blocking_begin();
    wh_status status = find(module, name, &reference);
    whi_blocking_end();
    if (status == WH_OK)
        *info = reference->info;
    return status;
}

static wh_status check_fit(const wh_reference_info *info, const char *name, const whi_view *view)
{
    /* 32-bit channels pass bit for bit, which is how programs keep doubles in textures. */
    wh_channel_type type = view->texels.shape.format.type;
    bool wants_floats = info->normalized_reads || info->format.type == WH_CHANNEL_F32;
    if (view->is_surface || whi_channel_bytes(type) == 4 ||
        whi_reads_floats(type, &view->sampling) == wants_floats)
        return WH_OK;
    return whi_fail(WH_ERROR_TYPE, "%s is declared to give %s, and this texture gives %s", name,
                    wants_floats ? "floats" : "integers", wants_floats ? "integers" : "floats");
}

/* Gives the module a reference that makes no cycle, even for a texture over its own variable. */
static wh_status hold(const wh_module *module, whi_view *view, whi_view **held)
{
    if (view && view->source && view->source->owner == &module->object)
        return whi_view_create(&(whi_view){.context = view->context,
                                           .texels = view->texels,
                                           .sampling = view->sampling},
                               held);
    *held = whi_retain(view);
    return WH_OK;
}

/* Swaps `*view` with what is bound. Every launch reads the same variable, so the write must come
 * after all the work on every stream, and before any more. */
static wh_status exchange(whi_reference *reference, whi_view **view)
{
    wh_context *context = reference->variable->context;
    whi_view *old = reference->bound;
    if (*view == old)
        return WH_OK;
    uint64_t handle = *view ? (*view)->handle : 0;
    whi_order_all(context);
    WHI_TRY(wh_upload(wh_context_stream(context), wh_at(reference->variable, 0), &handle,
                      sizeof handle));
    whi_order_all(context);
    reference->bound = *view;
    *view = old;
    return WH_OK;
}

static wh_status rebind(wh_module *module, const char *name, whi_view *view, bool is_surface)
{
    whi_reference *reference = NULL;
    WHI_TRY(find(module, name, &reference));
    if (reference->info.is_surface != is_surface)
        return whi_fail(WH_ERROR_TYPE, "%s is a %s reference", name,
                        is_surface ? "texture" : "surface");
    if (view && view->context != module->context)
        return whi_fail(WH_ERROR_VALUE, "%s cannot be bound to an object of another device", name);
    if (view)
        WHI_TRY(check_fit(&reference->info, name, view));

    whi_view *held = NULL;
    WHI_TRY(whi_deferred_issue());
    WHI_TRY(hold(module, view, &held));
    pthread_mutex_lock(&reference->lock);
    wh_status status = exchange(reference, &held);
    pthread_mutex_unlock(&reference->lock);
    whi_release(held);
    return status;
}

static wh_status bind_view(wh_module *module, const char *name, whi_view *view, bool is_surface)
{
    WHI_REQUIRE(module);
    WHI_REQUIRE(name);
    whi_blocking_begin();
    wh_status status = rebind(module, name, view, is_surface);
    whi_blocking_end();
    return status;
}

wh_status wh_module_bind_texture(wh_module *module, const char *name, wh_texture *texture)
{
    return bind_view(module, name, (whi_view *)texture, false);
}

wh_status wh_module_bind_surface(wh_module *module, const char *name, wh_surface *surface)
{
    return bind_view(module, name, (whi_view *)surface, true);
}
