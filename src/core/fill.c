#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"
#include "core/deferred.h"
#include "core/submit.h"

#include <inttypes.h>
#include <string.h>

/* Devices fill fastest with one long row of a short pattern. */
static void simplify(whi_fill *fill)
{
    if (fill->row_pitch == fill->count * fill->pattern_size) {
        fill->count *= fill->rows;
        fill->rows = 1;
    }
    for (size_t half;
         (half = fill->pattern_size / 2) && !memcmp(fill->pattern, fill->pattern + half, half);) {
        fill->pattern_size = half;
        fill->count *= 2;
    }
}

static wh_status plan_fill(const wh_context *context, const wh_fill_options *options, whi_op *op)
{
    whi_fill *fill = &op->as.fill.native;
    *fill = (whi_fill){.count = options->count,
                       .rows = whi_max(options->rows, 1),
                       .pattern_size = options->pattern_size};
    memcpy(fill->pattern, options->pattern, options->pattern_size);

    uint64_t width = 0, extent = 0;
    bool overflows = __builtin_mul_overflow(fill->count, fill->pattern_size, &width);
    fill->row_pitch = options->row_pitch && fill->rows > 1 ? options->row_pitch : width;
    if (overflows || __builtin_mul_overflow(fill->rows - 1, fill->row_pitch, &extent) ||
        __builtin_add_overflow(extent, width, &extent))
        return whi_fail(WH_ERROR_VALUE, "the fill runs past the end of the address space");
    if (fill->row_pitch < width)
        return whi_fail(WH_ERROR_VALUE,
                        "the fill has a row pitch of %" PRIu64 ", too small for %" PRIu64 " bytes",
                        fill->row_pitch, width);

    WHI_TRY(whi_resolve(context, options->to, extent, "the fill", &op->as.fill.to, &fill->address));
    uint64_t alignment = whi_min(fill->pattern_size, sizeof(uint32_t));
    if (fill->address % alignment || fill->row_pitch % alignment)
        return whi_fail(WH_ERROR_VALUE,
                        "a fill with a %zu-byte pattern must be aligned to %" PRIu64 " bytes",
                        fill->pattern_size, alignment);
    simplify(fill);
    op->kind = WHI_OP_FILL;
    op->writes_host = fill->is_host_memory = op->as.fill.to && op->as.fill.to->memory.host;
    return WH_OK;
}

wh_status wh_fill_rows(wh_stream *stream, const wh_fill_options *fill)
{
    WHI_REQUIRE(fill);
    wh_fill_options options;
    WHI_TRY(WHI_READ_OPTIONS(wh_fill_options, &options, fill));
    whi_order_reset(options.order);
    WHI_REQUIRE(stream);
    WHI_REQUIRE(options.pattern);
    whi_op op = {.kind = WHI_OP_NOTHING, .as.fill.to = NULL};
    size_t size = options.pattern_size;
    if (!size || size > sizeof op.as.fill.native.pattern || (size & (size - 1)))
        return whi_fail(WH_ERROR_VALUE, "a fill's pattern has 1, 2, 4, 8 or 16 bytes, not %zu",
                        size);
    WHI_TRY(whi_deferred_issue());
    wh_status status = options.count ? plan_fill(stream->context, &options, &op) : WH_OK;
    if (status == WH_OK)
        status = whi_submit(stream, &op, options.order, NULL);
    whi_release(op.as.fill.to);
    return status;
}

wh_status wh_fill(wh_stream *stream, wh_ptr to, const void *pattern, size_t pattern_size,
                  uint64_t count)
{
    return wh_fill_rows(stream, WH_OPTIONS(wh_fill_options, .to = to, .pattern = pattern,
                                           .pattern_size = pattern_size, .count = count));
}
