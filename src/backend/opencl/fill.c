#include "backend/opencl/opencl.h"

#include "backend/host.h"
#include "base/util.h"

#include <stdlib.h>

/* A fill that reaches 2 GiB into its buffer makes NVIDIA's driver fail every later call of the
 * process. So fills go through windows of this size, which past the first are sub-buffers. */
static const uint64_t window_bytes = 1024 * WHI_MIB;

static void fill_on_host(void *fill)
{
    whi_host_fill(fill);
    free(fill);
}

static wh_status queue_on_host(whi_cl_route *route, const whi_fill *fill)
{
    whi_fill *kept = malloc(sizeof *kept);
    if (!kept)
        return whi_out_of_memory();
    *kept = *fill;
    wh_status status = whi_cl_stream_call(route, fill_on_host, kept);
    if (status != WH_OK)
        free(kept);
    return status;
}

/* With no `mem`, `at` is an address in shared virtual memory. */
static cl_int fill_in_window(whi_cl_route *route, cl_mem mem, const void *pattern, size_t period,
                             size_t at, size_t size)
{
    if (!mem)
        return WHI_CL_COMMAND(route, whi_cl.svm_fill, route->handle, (void *)at, pattern, period,
                              size);
    size_t within = at % window_bytes;
    if (within == at)
        return WHI_CL_COMMAND(route, whi_cl.fill, route->handle, mem, pattern, period, at, size);
    cl_mem window = NULL;
    cl_int result = whi_cl_memory_part(mem, at - within, within + size, &window);
    if (result)
        return result;
    result = fill_in_window(route, window, pattern, period, within, size);
    whi_cl.mem_release(window);
    return result;
}

/* OpenCL wants a fill aligned to its pattern. Otherwise the pattern is turned to suit the aligned
 * middle, and the words before and after that are filled one by one. */
static cl_int fill_row(whi_cl_route *route, cl_mem mem, const whi_fill *fill)
{
    size_t period = fill->pattern_size;
    size_t start = mem ? whi_cl_token_offset(fill->address) : fill->address;
    size_t end = start + fill->count * period;
    unsigned char twice[2 * sizeof fill->pattern];
    memcpy(twice, fill->pattern, period);
    memcpy(twice + period, fill->pattern, period);
    cl_int result = CL_SUCCESS;
    for (size_t at = start, size; at < end && !result; at += size) {
        bool is_middle = at % period == 0 && end - at >= period;
        size_t room = whi_min(end - at, window_bytes - at % window_bytes);
        size = is_middle ? room / period * period : sizeof(uint32_t);
        result = fill_in_window(route, mem, twice + (at - start) % period,
                                is_middle ? period : size, at, size);
    }
    return result;
}

static wh_status issue_fill(void *fill, void *stream)
{
    return whi_cl_fill(stream, fill);
}

wh_status whi_cl_fill(void *stream, const whi_fill *fill)
{
    whi_cl_route *route = stream;
    const whi_cl_object *object = whi_cl_token_find(fill->address);
    if (!object && (fill->is_host_memory || !route->queue->context->svm))
        return queue_on_host(route, fill);
    if (whi_cl_is_abroad(route, object))
        return whi_cl_relay(route, object->home, issue_fill, (void *)fill);
    WHI_TRY(whi_cl_check(fill_row(route, object ? object->mem : NULL, fill), "fill"));
    /* It has no fill of rows, so copies double those that are done. */
    for (uint64_t done = 1; done < fill->rows; done *= 2) {
        uint64_t rows = whi_min(done, fill->rows - done);
        whi_side from = {WHI_SPACE_DEVICE, fill->address, fill->row_pitch, rows}, to = from;
        to.address += done * fill->row_pitch;
        WHI_TRY(
            whi_cl_copy(route, &(whi_copy){to, from, fill->count * fill->pattern_size, rows, 1}));
    }
    return WH_OK;
}
