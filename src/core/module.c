#include "core/module.h"

#include "backend/recent.h"
#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/texture.h"

#include <stdlib.h>
#include <string.h>

typedef struct whi_global {
    wh_buffer buffer;
    struct whi_global *next;
    char name[];
} whi_global;

static void unload(void *data)
{
    wh_module *module = data;
    WHI_ANNOUNCE(WHI_ACT_MODULE_CLOSE, .module = module);
    for (whi_global *global = module->globals, *next; global; global = next) {
        next = global->next;
        WHI_ANNOUNCE(WHI_ACT_FREE, .buffer = &global->buffer);
        whi_registry_remove(&global->buffer);
        free(global);
    }
    for (wh_kernel *kernel = module->kernels, *next; kernel; kernel = next) {
        next = kernel->next;
        whi_recent_let_go(kernel->name);
        free(kernel);
    }
    module->context->backend->module_unload(module->native);
    whi_text_free(&module->image);
    whi_text_free(&module->log);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

static void destroy(void *object)
{
    wh_module *module = object;
    wh_context *context = module->context;
    for (const whi_global *global = module->globals; global; global = global->next)
        if (global->buffer.crosses_contexts)
            whi_await_queued(NULL, 0);
    whi_references_free(module->references);
    whi_retire(context, &module->retiree, unload, module);
    whi_release(context);
}

wh_status whi_module_wrap(wh_context *context, void *native, wh_module **module)
{
    wh_module *self = calloc(1, sizeof *self);
    if (!self) {
        context->backend->module_unload(native);
        return whi_out_of_memory();
    }
    whi_object_init(&self->object, destroy);
    self->context = whi_retain(context);
    self->native = native;
    pthread_mutex_init(&self->lock, NULL);
    *module = self;
    return WH_OK;
}

static wh_status load_native(wh_context *context, const whi_text *image, void **native)
{
    wh_status status =
        context->backend->module_load(context->native, image->data, image->size, native);
    if (status != WH_ERROR_MEMORY)
        return status;
    whi_buffers_trim(context);
    return context->backend->module_load(context->native, image->data, image->size, native);
}

/* Takes `native` over, even if it fails. */
static wh_status wrap_with_log(wh_context *context, void *native, const char *warnings,
                               wh_module **module)
{
    WHI_TRY(whi_module_wrap(context, native, module));
    whi_text_add(&(*module)->log, warnings);
    if (!(*module)->log.failed)
        return WH_OK;
    whi_release(*module);
    *module = NULL;
    return whi_out_of_memory();
}

static wh_status load(wh_context *context, const void *bytes, size_t size, const char *warnings,
                      wh_module **module)
{
    WHI_TRY(whi_guard());
    whi_text image = {0};
    whi_text_append(&image, bytes, size);
    void *native = NULL;
    wh_status status = image.failed ? whi_out_of_memory()
                                    : WHI_ACT(load_native(context, &image, &native), WHI_ACT_LOAD,
                                              .context = context, .size = size);
    if (status == WH_OK)
        status = wrap_with_log(context, native, warnings, module);
    if (status == WH_OK)
        (*module)->image = image;
    else
        whi_text_free(&image);
    return status;
}

wh_status wh_module_load(wh_context *context, const void *image, size_t size, wh_module **module)
{
    WHI_REQUIRE(module);
    *module = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(image);
    if (!size)
        return whi_fail(WH_ERROR_VALUE, "the module's image is empty");
    return load(context, image, size, "", module);
}

wh_status wh_module_compile(wh_context *context, const char *source,
                            const wh_compile_options *options, wh_module **module)
{
    WHI_REQUIRE(module);
    *module = NULL;
    WHI_REQUIRE(context);
    wh_binary *binary = NULL;
    WHI_TRY(whi_guard());
    void *native = NULL;
    wh_status status = whi_compile(context->device->info.target, context->native, source, options,
                                   &binary, &native);
    if (status == WH_OK && native)
        status = wrap_with_log(context, native, wh_binary_log(binary), module);
    else if (status == WH_OK)
        status = load(context, wh_binary_data(binary), wh_binary_size(binary),
                      wh_binary_log(binary), module);
    else if (native)
        context->backend->module_unload(native);
    if (status == WH_OK)
        WHI_ANNOUNCE(WHI_ACT_MODULE_SOURCE, .module = *module, .name = source);
    wh_binary_release(binary);
    return status;
}

wh_module *wh_module_retain(wh_module *module)
{
    return whi_retain(module);
}

void wh_module_release(wh_module *module)
{
    whi_release(module);
}

wh_context *wh_module_context(const wh_module *module)
{
    return module ? module->context : NULL;
}

const char *wh_module_log(const wh_module *module)
{
    return module ? whi_text_string(&module->log) : "";
}

static wh_status find_kernel(wh_module *module, const char *name, wh_kernel **out)
{
    for (*out = module->kernels; *out; *out = (*out)->next)
        if (strcmp((*out)->name, name) == 0)
            return WH_OK;

    void *native = NULL;
    wh_kernel_info info = {0};
    WHI_TRY(module->context->backend->module_kernel(module->native, name, &native, &info));
    wh_kernel *kernel = calloc(1, sizeof *kernel + strlen(name) + 1);
    if (!kernel)
        return whi_out_of_memory();
    kernel->object.owner = &module->object;
    kernel->module = module;
    kernel->native = native;
    kernel->info = info;
    kernel->info.name = memcpy(kernel->name, name, strlen(name) + 1);
    kernel->is_loose = info.param_count < 0;
    for (int i = 0; i < info.param_count; i++) {
        const wh_param *param = &info.params[i];
        kernel->args_size = (uint32_t)whi_max(
            kernel->args_size, param->offset + (param->size ? param->size : sizeof(whi_loose_arg)));
        kernel->is_loose |= !param->size;
    }
    uint32_t shared = module->context->device->info.shared_bytes_per_block;
    kernel->allowed_shared = shared - (uint32_t)whi_min(shared, info.static_shared_bytes);
    kernel->next = module->kernels;
    *out = module->kernels = kernel;
    return WH_OK;
}

wh_status wh_module_kernel(wh_module *module, const char *name, wh_kernel **kernel)
{
    WHI_REQUIRE(kernel);
    *kernel = NULL;
    WHI_REQUIRE(module);
    WHI_REQUIRE(name);
    WHI_TRY(whi_guard());
    whi_blocking_begin();
    pthread_mutex_lock(&module->lock);
    wh_status status = find_kernel(module, name, kernel);
    pthread_mutex_unlock(&module->lock);
    whi_blocking_end();
    whi_retain(*kernel);
    return status;
}

static wh_status find_global(wh_module *module, const char *name, wh_buffer **out)
{
    for (whi_global *global = module->globals; global; global = global->next) {
        if (strcmp(global->name, name) == 0) {
            *out = &global->buffer;
            return WH_OK;
        }
    }
    if (!module->context->backend->module_global)
        return whi_fail(WH_ERROR_UNSUPPORTED, "the host cannot reach a module's variables on %s",
                        module->context->device->info.id);
    whi_memory memory = {.kind = WH_MEMORY_DEVICE};
    WHI_TRY(module->context->backend->module_global(module->native, name, &memory.address,
                                                    &memory.size));
    /* A variable has a name in the source and a symbol, and may have been found by the other. */
    for (whi_global *global = module->globals; global; global = global->next) {
        if (global->buffer.memory.address == memory.address) {
            *out = &global->buffer;
            return WH_OK;
        }
    }
    whi_global *global = calloc(1, sizeof *global + strlen(name) + 1);
    if (!global)
        return whi_out_of_memory();
    memcpy(global->name, name, strlen(name) + 1);
    whi_buffer_init(&global->buffer, module->context, &memory);
    global->buffer.object.owner = &module->object;
    global->buffer.exposure = WH_EXPOSURE_ADDRESS;
    wh_status status = whi_registry_add(&global->buffer);
    if (status != WH_OK) {
        free(global);
        return status;
    }
    global->next = module->globals;
    module->globals = global;
    WHI_ANNOUNCE(WHI_ACT_WRAP, .buffer = &global->buffer);
    *out = &global->buffer;
    return WH_OK;
}

wh_status wh_module_global(wh_module *module, const char *name, wh_buffer **buffer)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(module);
    WHI_REQUIRE(name);
    WHI_TRY(whi_guard());
    whi_blocking_begin();
    pthread_mutex_lock(&module->lock);
    wh_status status = find_global(module, name, buffer);
    pthread_mutex_unlock(&module->lock);
    whi_blocking_end();
    whi_retain(*buffer);
    return status;
}

wh_kernel *wh_kernel_retain(wh_kernel *kernel)
{
    return whi_retain(kernel);
}

void wh_kernel_release(wh_kernel *kernel)
{
    whi_release(kernel);
}

wh_module *wh_kernel_module(const wh_kernel *kernel)
{
    return kernel ? kernel->module : NULL;
}

const wh_kernel_info *wh_kernel_describe(const wh_kernel *kernel)
{
    return kernel ? &kernel->info : NULL;
}

wh_status wh_kernel_allow_shared(wh_kernel *kernel, uint32_t dynamic_bytes)
{
    WHI_REQUIRE(kernel);
    const wh_context *context = kernel->module->context;
    uint32_t most = context->device->info.shared_bytes_opt_in,
             fixed = kernel->info.static_shared_bytes;
    if ((uint64_t)dynamic_bytes + fixed > most)
        return whi_fail(WH_ERROR_VALUE,
                        "kernel %s cannot have %u bytes of dynamic shared memory: it has %u "
                        "static, and the device %u in all",
                        kernel->name, dynamic_bytes, fixed, most);
    WHI_TRY(whi_guard());
    if (context->backend->native->kernel_set)
        WHI_TRY(context->backend->native->kernel_set(kernel->native, WH_NATIVE_KERNEL_ATTRIBUTE,
                                                     WHI_KERNEL_MAX_DYNAMIC_SHARED, dynamic_bytes));
    kernel->allowed_shared = dynamic_bytes;
    return WH_OK;
}

uint32_t wh_kernel_allowed_shared(const wh_kernel *kernel)
{
    return kernel ? kernel->allowed_shared : 0;
}

wh_status wh_kernel_occupancy(wh_kernel *kernel, uint32_t block_threads,
                              uint32_t dynamic_shared_bytes, uint32_t *blocks)
{
    WHI_REQUIRE(kernel);
    WHI_REQUIRE(blocks);
    if (!block_threads || block_threads > INT32_MAX)
        return whi_fail(WH_ERROR_VALUE, "a block cannot have %u threads", block_threads);
    WHI_TRY(whi_guard());
    const wh_context *context = kernel->module->context;
    if (!context->backend->kernel_occupancy)
        return whi_fail(WH_ERROR_UNSUPPORTED, "%s does not say how many blocks it runs at once",
                        context->device->info.id);
    return context->backend->kernel_occupancy(kernel->native, block_threads, dynamic_shared_bytes,
                                              blocks);
}
