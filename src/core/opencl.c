/* <wherry/opencl.h>: makes Wherry's objects around OpenCL's own. */
#include "backend/opencl/opencl.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/event.h"
#include "core/gl.h"
#include "core/module.h"
#include "core/submit.h"

#include <dlfcn.h>
#include <stdlib.h>

static bool is_opencl(const wh_context *context)
{
    return context->device->info.backend == WH_BACKEND_OPENCL;
}

static wh_status require_opencl(const wh_context *context)
{
    if (!is_opencl(context))
        return whi_fail(WH_ERROR_VALUE, "%s is not an OpenCL device", context->device->info.id);
    return whi_guard();
}

wh_status wh_opencl_function(const char *name, void (**function)(void))
{
    WHI_REQUIRE(name);
    WHI_REQUIRE(function);
    WHI_TRY(whi_cl_driver_load());
    void *found = dlsym(whi_cl.library, name);
    memcpy(function, &found, sizeof found);
    return found ? WH_OK : whi_fail(WH_ERROR_NOT_FOUND, "the OpenCL library has no %s", name);
}

void *wh_opencl_device(const wh_device *device)
{
    return device && device->info.backend == WH_BACKEND_OPENCL
               ? whi_cl_device_at(device->info.index)
               : NULL;
}

void *wh_opencl_module(const wh_module *module)
{
    return module && is_opencl(module->context) ? (void *)whi_cl_native.handle(module->native)
                                                : NULL;
}

void *wh_opencl_kernel(const wh_kernel *kernel)
{
    return kernel && is_opencl(kernel->module->context)
               ? (void *)whi_cl_native.handle(kernel->native)
               : NULL;
}

wh_status wh_opencl_buffer(wh_buffer *buffer, wh_exposure exposure, void **mem)
{
    WHI_REQUIRE(buffer);
    WHI_REQUIRE(mem);
    const whi_cl_object *object = whi_cl_token_find(buffer->memory.address);
    if (!object)
        return whi_fail(WH_ERROR_VALUE, "only an OpenCL device's own memory has a cl_mem");
    WHI_TRY(whi_buffer_expose(buffer, exposure));
    *mem = object->mem;
    return WH_OK;
}

static wh_status device_of(cl_device_id handle, wh_device **device)
{
    int listed = 0, index = 0;
    WHI_TRY(wh_device_count(WH_BACKEND_OPENCL, &listed));
    WHI_TRY(whi_cl_device_index(handle, &index));
    return whi_device_at(WH_BACKEND_OPENCL, index, device);
}

wh_status wh_opencl_context_adopt(void *handle, wh_context **context)
{
    WHI_REQUIRE(context);
    *context = NULL;
    WHI_REQUIRE(handle);
    WHI_TRY(whi_guard());
    WHI_TRY(whi_cl_driver_load());
    void *native = NULL, *default_stream = NULL;
    WHI_TRY(whi_cl_context_adopt(handle, &native, &default_stream));
    wh_device *device = NULL;
    wh_status status = device_of(((whi_cl_context *)native)->devices[0], &device);
    if (status == WH_OK)
        return whi_context_wrap(device, native, default_stream, context);
    whi_cl_context_close(native);
    return status;
}

wh_status whi_opencl_context_create(wh_device *const *devices, size_t count, wh_context **context)
{
    int *indices = calloc(count, sizeof *indices);
    if (!indices)
        return whi_out_of_memory();
    for (size_t i = 0; i < count; i++)
        indices[i] = devices[i]->info.index;
    cl_context handle = NULL;
    wh_status status = whi_cl_context_create(indices, count, &handle);
    free(indices);
    WHI_TRY(status);
    status = wh_opencl_context_adopt(handle, context);
    whi_cl.context_release(handle);
    return status;
}

/* Takes `native` over, even if it fails. */
static wh_status wrap_queue(wh_context *context, whi_cl_queue *native, wh_stream **stream)
{
    cl_device_id handle = NULL;
    wh_device *device = NULL;
    wh_status status = whi_cl_check(
        WHI_CL_ASK(queue_info, &handle, native->plain.handle, CL_QUEUE_DEVICE), "adopt the queue");
    if (status == WH_OK)
        status = device_of(handle, &device);
    if (status != WH_OK) {
        whi_cl_stream_destroy(native);
        return status;
    }
    WHI_TRY(whi_stream_wrap(context, native, false, stream));
    (*stream)->device = device;
    (*stream)->is_out_of_order = native->is_out_of_order;
    return WH_OK;
}

wh_status wh_opencl_stream_adopt(wh_context *context, void *handle, wh_stream **stream)
{
    WHI_REQUIRE(stream);
    *stream = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(handle);
    WHI_TRY(require_opencl(context));
    void *native = NULL;
    WHI_TRY(whi_cl_stream_adopt(context->native, handle, &native));
    WHI_TRY(wrap_queue(context, native, stream));
    WHI_ANNOUNCE(WHI_ACT_STREAM_ADOPT, .stream = *stream);
    (*stream)->times_commands = ((const whi_cl_queue *)native)->is_profiled;
    return WH_OK;
}

void wh_opencl_stream_forgo_times(wh_stream *stream)
{
    if (stream && stream->times_commands)
        stream->times_commands = ((whi_cl_queue *)stream->native)->is_profiled = false;
}

wh_status whi_opencl_stream_create(wh_context *context, const wh_device *device, wh_stream **stream)
{
    void *native = NULL;
    WHI_TRY(whi_cl_stream_open(context->native, wh_opencl_device(device), &native));
    return wrap_queue(context, native, stream);
}

static void close_user_event(cl_event event, cl_int state, void *unused)
{
    (void)event, (void)state, (void)unused;
    whi_open_user_events--;
}

static void count_if_user_event(cl_event event)
{
    cl_uint type = 0;
    WHI_CL_ASK(event_info, &type, event, CL_EVENT_COMMAND_TYPE);
    if (type != CL_COMMAND_USER)
        return;
    whi_open_user_events++;
    if (whi_cl.event_call(event, CL_COMPLETE, close_user_event, NULL) != CL_SUCCESS)
        whi_open_user_events--;
}

wh_status wh_opencl_event_adopt(wh_context *context, void *handle, wh_event **event)
{
    WHI_REQUIRE(event);
    *event = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(handle);
    WHI_TRY(require_opencl(context));
    WHI_TRY(wh_event_create(context, NULL, event));
    whi_cl.event_retain(handle);
    count_if_user_event(handle);
    whi_cl_event_set((*event)->native, handle);
    /* It counts as recorded, but says nothing of any stream's progress. */
    (*event)->record.point = (whi_point){context->default_stream.timeline, 0};
    return WH_OK;
}

wh_status wh_opencl_module_adopt(wh_context *context, void *handle, wh_module **module)
{
    WHI_REQUIRE(module);
    *module = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(handle);
    WHI_TRY(require_opencl(context));
    void *native = NULL;
    WHI_TRY(whi_cl_module_wrap(context->native, handle, NULL, &native));
    return whi_module_wrap(context, native, module);
}

typedef struct adopted_memory {
    uint64_t address;
    void (*dispose)(void *owner);
    void *owner;
    const wh_buffer *buffer;
} adopted_memory;

static void disown(void *data)
{
    adopted_memory *self = data;
    whi_gl_alias_forget(self->buffer);
    whi_cl_memory_disown(self->address);
    if (self->dispose)
        self->dispose(self->owner);
    free(self);
}

static cl_mem whole_of(cl_mem mem)
{
    cl_mem whole = NULL;
    WHI_CL_ASK(mem_info, &whole, mem, CL_MEM_ASSOCIATED_MEMOBJECT);
    return whole;
}

wh_status wh_opencl_buffer_adopt(wh_context *context, void *handle, void (*dispose)(void *owner),
                                 void *owner, wh_buffer **buffer)
{
    WHI_REQUIRE(buffer);
    *buffer = NULL;
    WHI_REQUIRE(context);
    WHI_REQUIRE(handle);
    WHI_TRY(require_opencl(context));
    /* The driver allocates at first use, and should have the room of the dead by then. */
    whi_reap(context);
    whi_memory memory = {0};
    WHI_TRY(whi_cl_memory_adopt(context->native, handle, &memory));
    adopted_memory *self = malloc(sizeof *self);
    if (self)
        *self = (adopted_memory){memory.address};
    wh_status status =
        self ? wh_buffer_wrap(context, memory.address, memory.size, disown, self, buffer)
             : whi_out_of_memory();
    if (status != WH_OK) {
        whi_cl_memory_disown(memory.address);
        free(self);
        return status;
    }
    self->buffer = *buffer;
    cl_mem whole = whole_of(handle);
    status = whi_gl_alias_note(*buffer, handle, whole);
    if (status != WH_OK) {
        whi_release(*buffer);
        *buffer = NULL;
        return status;
    }
    /* Only now, since a failure leaves the owner with the caller. */
    self->dispose = dispose;
    self->owner = owner;
    if (!whole)
        WHI_ANNOUNCE(WHI_ACT_ADOPT, .buffer = *buffer);
    return WH_OK;
}

typedef struct foreign_command {
    const char *action;
    wh_opencl_command run;
    void *data;
} foreign_command;

static cl_int call_command(const foreign_command *command, cl_command_queue queue, cl_uint count,
                           const cl_event *waits, cl_event *event)
{
    return command->run(command->data, queue, count, (void *const *)waits, (void **)event);
}

static wh_status issue_command(void *data, void *stream)
{
    whi_cl_route *route = stream;
    const foreign_command *command = data;
    return whi_cl_check(WHI_CL_COMMAND(route, call_command, command, route->handle),
                        command->action);
}

wh_status wh_opencl_enqueue(wh_stream *stream, const char *action, wh_opencl_command command,
                            void *data, const wh_order *order)
{
    whi_order_reset(order);
    WHI_REQUIRE(stream);
    WHI_REQUIRE(action);
    WHI_REQUIRE(command);
    WHI_TRY(require_opencl(stream->context));
    WHI_TRY(whi_deferred_issue());
    whi_op op = {.kind = WHI_OP_NATIVE,
                 .as.native = {issue_command, &(foreign_command){action, command, data}}};
    return whi_submit(stream, &op, order, NULL);
}
