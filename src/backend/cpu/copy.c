#include "backend/cpu/cpu.h"
#include "backend/cpu/image.h"

#include "backend/host.h"
#include "base/util.h"

/* An upload up to this size is set aside and queued; a larger one waits for its stream. */
static const uint64_t most_set_aside = WHI_MIB;

static wh_status run_copy(void *payload)
{
    whi_host_copy(payload);
    return WH_OK;
}

static whi_side as_memory(const whi_side *side)
{
    const whi_cpu_image *image = side->image;
    if (!image)
        return *side;
    uint64_t row = side->image_z * image->slice_rows + side->image_y;
    uint64_t address = (uintptr_t)image->data + row * image->row_pitch + side->image_x_bytes;
    return (whi_side){WHI_SPACE_DEVICE, address, image->row_pitch, image->slice_rows};
}

wh_status whi_cpu_copy(void *stream, const whi_copy *copy)
{
    whi_copy plain = *copy;
    plain.to = as_memory(&copy->to);
    plain.from = as_memory(&copy->from);
    uint64_t set_aside = copy->from.space == WHI_SPACE_ORDINARY ? whi_copy_bytes(copy) : 0;
    if (copy->mode != WH_COPY_QUEUED || copy->to.space == WHI_SPACE_ORDINARY ||
        set_aside > most_set_aside) {
        WHI_TRY(whi_cpu_queue_catch_up(stream));
        whi_cpu_stopwatch *stopwatch = whi_cpu_stopwatch_join();
        whi_cpu_stopwatch_begin(stopwatch);
        whi_host_copy(&plain);
        whi_cpu_stopwatch_leave(stopwatch);
        return WH_OK;
    }

    whi_copy *queued = whi_cpu_task_create(run_copy, sizeof *queued + set_aside);
    if (!queued)
        return whi_out_of_memory();
    *queued = plain;
    if (set_aside) {
        queued->from =
            (whi_side){WHI_SPACE_DEVICE, (uintptr_t)(queued + 1), copy->width, copy->height};
        plain.to = queued->from;
        run_copy(&plain);
    }
    return whi_cpu_task_push(stream, queued);
}

static wh_status run_fill(void *payload)
{
    whi_host_fill(payload);
    return WH_OK;
}

wh_status whi_cpu_fill(void *stream, const whi_fill *fill)
{
    whi_fill *queued = whi_cpu_task_create(run_fill, sizeof *queued);
    if (!queued)
        return whi_out_of_memory();
    *queued = *fill;
    return whi_cpu_task_push(stream, queued);
}
