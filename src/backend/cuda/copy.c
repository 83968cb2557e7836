#include "backend/cuda/cuda.h"

#include "base/util.h"
#include "base/wait.h"

#include <string.h>

/* The driver's limit on a pitch. */
static const uint64_t widest_pitch = INT32_MAX;

static void *host_of(const whi_side *side)
{
    return (void *)(uintptr_t)side->address;
}

static CUresult queue_row(CUstream stream, const whi_side *to, const whi_side *from, uint64_t size)
{
    if (to->space == WHI_SPACE_DEVICE && whi_side_is_host(from))
        return whi_cu.upload(to->address, host_of(from), size, stream);
    if (whi_side_is_host(to) && from->space == WHI_SPACE_DEVICE)
        return whi_cu.download(host_of(to), from->address, size, stream);
    return whi_cu.copy(to->address, from->address, size, stream);
}

static CUresult queue_row_by_row(CUstream stream, const whi_copy *copy)
{
    CUresult result = CUDA_SUCCESS;
    whi_side to = copy->to, from = copy->from;
    for (uint64_t row = 0; row < copy->height * copy->depth && !result; row++) {
        to.address = whi_side_row(&copy->to, copy->height, row);
        from.address = whi_side_row(&copy->from, copy->height, row);
        result = queue_row(stream, &to, &from, copy->width);
    }
    return result;
}

static CUmemorytype memory_type(const whi_side *side)
{
    if (side->space == WHI_SPACE_IMAGE)
        return CU_MEMORYTYPE_ARRAY;
    return whi_side_is_host(side) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_UNIFIED;
}

static CUresult queue_box(CUstream stream, const whi_copy *copy)
{
    const whi_side *to = &copy->to, *from = &copy->from;
    /* The memory type says which of the host, device and array fields the driver reads. */
    const CUDA_MEMCPY3D box = {.srcXInBytes = from->image_x_bytes,
                               .srcY = from->image_y,
                               .srcZ = from->image_z,
                               .srcMemoryType = memory_type(from),
                               .srcHost = host_of(from),
                               .srcDevice = from->address,
                               .srcArray = from->image,
                               .srcPitch = from->row_pitch,
                               .srcHeight = from->slice_rows,
                               .dstXInBytes = to->image_x_bytes,
                               .dstY = to->image_y,
                               .dstZ = to->image_z,
                               .dstMemoryType = memory_type(to),
                               .dstHost = host_of(to),
                               .dstDevice = to->address,
                               .dstArray = to->image,
                               .dstPitch = to->row_pitch,
                               .dstHeight = to->slice_rows,
                               .WidthInBytes = copy->width,
                               .Height = copy->height,
                               .Depth = copy->depth};
    return whi_cu.copy_box(&box, stream);
}

static bool must_be_awaited(const whi_copy *copy)
{
    return copy->mode != WH_COPY_QUEUED || copy->to.space == WHI_SPACE_ORDINARY ||
           (copy->from.space == WHI_SPACE_ORDINARY && whi_side_is_host(&copy->to));
}

static CUresult copy_on(CUstream stream, const whi_copy *copy)
{
    const whi_side *to = &copy->to, *from = &copy->from;
    bool has_image = to->image || from->image;
    bool one_row = !has_image && copy->height == 1 && copy->depth == 1;
    bool must_wait = must_be_awaited(copy);

    /* On the default stream, the synchronous calls save a trip into the driver. */
    if (!stream && one_row && must_wait) {
        if (whi_side_is_host(to) && from->space == WHI_SPACE_DEVICE)
            return whi_cu.download_now(host_of(to), from->address, copy->width);
        if (to->space == WHI_SPACE_DEVICE && whi_side_is_host(from) &&
            copy->mode == WH_COPY_HOST_DONE)
            return whi_cu.upload_now(to->address, host_of(from), copy->width);
    }
    bool too_wide = to->row_pitch > widest_pitch || from->row_pitch > widest_pitch;
    CUresult result = one_row                  ? queue_row(stream, to, from, copy->width)
                      : too_wide && !has_image ? queue_row_by_row(stream, copy)
                                               : queue_box(stream, copy);
    return result || !must_wait ? result : whi_cu.stream_synchronize(stream);
}

/* An interrupted copy stays queued only on memory that fences protect. A large one may be of
 * another library's pinned memory. */
static bool may_be_left_queued(const whi_copy *copy)
{
    return copy->to.space != WHI_SPACE_ORDINARY && copy->from.space != WHI_SPACE_ORDINARY &&
           whi_copy_bytes(copy) < 2 * WHI_MIB;
}

wh_status whi_cuda_copy(void *stream, const whi_copy *copy)
{
    if (must_be_awaited(copy) && whi_is_interruptible()) {
        if (may_be_left_queued(copy)) {
            whi_copy queued = *copy;
            queued.mode = WH_COPY_QUEUED;
            WHI_TRY(whi_cuda_copy(stream, &queued));
            return whi_cuda_stream_synchronize(stream);
        }
        WHI_TRY(whi_cuda_stream_await(stream));
    }
    return WHI_CUDA_DO(whi_cuda_context_of(stream), "copy", copy_on(whi_cuda_handle(stream), copy));
}

static CUresult fill_narrow(CUstream stream, const whi_fill *fill)
{
    uint16_t half = 0;
    uint32_t word = 0;
    memcpy(&half, fill->pattern, sizeof half);
    memcpy(&word, fill->pattern, sizeof word);
    uint64_t to = fill->address, count = fill->count, rows = fill->rows, pitch = fill->row_pitch;
    switch (fill->pattern_size) {
    case 1:
        return rows == 1 ? whi_cu.fill8(to, fill->pattern[0], count, stream)
                         : whi_cu.fill8_rows(to, pitch, fill->pattern[0], count, rows, stream);
    case 2:
        return rows == 1 ? whi_cu.fill16(to, half, count, stream)
                         : whi_cu.fill16_rows(to, pitch, half, count, rows, stream);
    default:
        return rows == 1 ? whi_cu.fill32(to, word, count, stream)
                         : whi_cu.fill32_rows(to, pitch, word, count, rows, stream);
    }
}

/* The driver has no pattern wider than a word. Writing each word as a column is slow, so that only
 * starts the first row, and copies then double what is filled. */
static CUresult fill_wide(CUstream stream, const whi_fill *fill)
{
    enum { MOST_BY_COLUMNS = 2048 };
    CUresult result = CUDA_SUCCESS;
    uint64_t started = whi_min(fill->count, MOST_BY_COLUMNS);
    for (size_t at = 0; at < fill->pattern_size && !result; at += sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, fill->pattern + at, sizeof word);
        result =
            whi_cu.fill32_rows(fill->address + at, fill->pattern_size, word, 1, started, stream);
    }
    uint64_t width = fill->count * fill->pattern_size;
    for (uint64_t done = started * fill->pattern_size; done < width && !result; done *= 2)
        result =
            whi_cu.copy(fill->address + done, fill->address, whi_min(done, width - done), stream);
    for (uint64_t done = 1; done < fill->rows && !result; done *= 2) {
        uint64_t rows = whi_min(done, fill->rows - done);
        whi_side from = {WHI_SPACE_DEVICE, fill->address, fill->row_pitch, rows}, to = from;
        to.address += done * fill->row_pitch;
        result = copy_on(stream, &(whi_copy){to, from, width, rows, 1});
    }
    return result;
}

wh_status whi_cuda_fill(void *stream, const whi_fill *fill)
{
    CUstream handle = whi_cuda_handle(stream);
    return WHI_CUDA_DO(whi_cuda_context_of(stream), "fill",
                       fill->pattern_size <= sizeof(uint32_t) ? fill_narrow(handle, fill)
                                                              : fill_wide(handle, fill));
}
