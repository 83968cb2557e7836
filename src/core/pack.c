#include "core/pack.h"

#include "base/util.h"
#include "core/buffer.h"
#include "core/context.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Integers are narrowed by taking their first bytes."
#endif

static bool is_integer(const wh_arg *arg)
{
    return arg->kind == WH_ARG_SIGNED || arg->kind == WH_ARG_UNSIGNED;
}

static bool is_negative(const wh_arg *arg)
{
    return arg->kind == WH_ARG_SIGNED && arg->as.i < 0;
}

static uint32_t own_size(const wh_arg *arg)
{
    if (arg->kind == WH_ARG_BYTES)
        return arg->size;
    return arg->size && arg->kind != WH_ARG_POINTER ? arg->size : sizeof(uint64_t);
}

/* Constant sizes let the compiler turn the common cases into one move. */
static void put_bits(void *to, uint64_t bits, uint32_t size)
{
    if (size == sizeof(uint64_t)) {
        memcpy(to, &bits, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        memcpy(to, &bits, sizeof(uint32_t));
    } else {
        memcpy(to, &bits, whi_min(size, sizeof bits));
    }
}

/* IEEE binary16, rounded to the nearest and ties to even. */
static uint16_t half_bits(double value)
{
    enum {
        SIGN = 0x8000,
        INFINITE = 0x7c00,
        QUIET_NAN = 0x7e00,
        MANTISSA_BITS = 10,
        LEAST_EXPONENT = -14
    };
    uint16_t sign = signbit(value) ? SIGN : 0;
    if (isnan(value))
        return sign | QUIET_NAN;
    if (fabs(value) >= 65520.0)
        return sign | INFINITE;
    int exponent = fabs(value) < ldexp(1, LEAST_EXPONENT) ? LEAST_EXPONENT : ilogb(value);
    /* The leading bit, or a carry out of the mantissa, lands in the exponent. */
    int mantissa = (int)nearbyint(ldexp(fabs(value), MANTISSA_BITS - exponent));
    return (uint16_t)(sign | (((exponent - LEAST_EXPONENT) << MANTISSA_BITS) + mantissa));
}

static void put_float(void *to, const wh_arg *arg, uint32_t size)
{
    /* An integer goes straight to float, since going through double could round twice. */
    if (size == sizeof(float)) {
        float value = arg->kind == WH_ARG_FLOAT ? (float)arg->as.f
                      : is_negative(arg)        ? (float)arg->as.i
                                                : (float)arg->as.u;
        memcpy(to, &value, sizeof value);
        return;
    }
    double value = arg->kind == WH_ARG_FLOAT ? arg->as.f
                   : is_negative(arg)        ? (double)arg->as.i
                                             : (double)arg->as.u;
    if (size == sizeof(double))
        memcpy(to, &value, sizeof value);
    else
        put_bits(to, half_bits(value), sizeof(uint16_t));
}

static bool integer_fits(const wh_arg *arg, const wh_param *param)
{
    if (arg->size == param->size && param->kind != WH_PARAM_POINTER && param->kind != WH_PARAM_BOOL)
        return true;
    if (param->kind == WH_PARAM_BOOL)
        return arg->as.u <= 1;
    unsigned value_bits = 8 * param->size - (param->kind == WH_PARAM_SIGNED);
    if (is_negative(arg))
        return param->kind == WH_PARAM_SIGNED && (value_bits > 63 || ~arg->as.u >> value_bits == 0);
    return value_bits > 63 || arg->as.u >> value_bits == 0;
}

static void describe_param(whi_text *text, const wh_param *param)
{
    static const char *const kinds[] = {[WH_PARAM_UNKNOWN] = "value",
                                        [WH_PARAM_SIGNED] = "signed integer",
                                        [WH_PARAM_UNSIGNED] = "unsigned integer",
                                        [WH_PARAM_FLOAT] = "float",
                                        [WH_PARAM_STRUCT] = "struct or vector"};
    static const char *const sizeless[] = {[WH_PARAM_POINTER] = "a pointer",
                                           [WH_PARAM_BOOL] = "a bool",
                                           [WH_PARAM_LOCAL] = "a pointer to local memory",
                                           [WH_PARAM_IMAGE] = "an image",
                                           [WH_PARAM_SAMPLER] = "a sampler"};
    if (sizeless[param->kind] || !param->size)
        whi_text_add(text, param->size ? sizeless[param->kind] : "a value");
    else
        whi_text_printf(text, "a%s %u-byte %s", param->size == 8 ? "n" : "", param->size,
                        kinds[param->kind]);
}

static void describe_arg(whi_text *text, const wh_arg *arg)
{
    static const char *const others[] = {[WH_ARG_POINTER] = "a pointer",
                                         [WH_ARG_BYTES] = "a struct or array by value",
                                         [WH_ARG_LOCAL] = "local memory",
                                         [WH_ARG_NATIVE] = "a native handle"};
    if (arg->kind == WH_ARG_SIGNED)
        whi_text_printf(text, "the integer %" PRId64, arg->as.i);
    else if (arg->kind == WH_ARG_UNSIGNED)
        whi_text_printf(text, "the integer %" PRIu64, arg->as.u);
    else if (arg->kind == WH_ARG_FLOAT)
        whi_text_printf(text, "the float %g", arg->as.f);
    else
        whi_text_add(text, others[arg->kind]);
    whi_text_printf(text, " (%u bytes)", own_size(arg));
}

__attribute__((cold)) static wh_status mismatch(wh_status status, const wh_param *param,
                                                const wh_arg *arg)
{
    whi_text text = {0};
    describe_param(&text, param);
    whi_text_add(&text, status == WH_ERROR_RANGE ? ", which cannot hold " : ", but was given ");
    describe_arg(&text, arg);
    whi_error_set(0, "it is %s", whi_text_string(&text));
    whi_text_free(&text);
    return status;
}

static wh_status check_reach(const wh_context *user, wh_buffer *buffer)
{
    const wh_device_info *home = &buffer->context->device->info;
    WHI_TRY(whi_buffer_lend(buffer, user, "its buffer"));
    if (home->backend == WH_BACKEND_OPENCL)
        return whi_fail(WH_ERROR_VALUE, "its buffer belongs to another OpenCL context");
    if (buffer->memory.host || (home->index < 64 && user->peers >> home->index & 1))
        return WH_OK;
    return whi_fail(WH_ERROR_VALUE,
                    "its buffer is on %s, and %s has not been given peer access to that", home->id,
                    user->device->info.id);
}

static wh_status put_pointer(const wh_context *context, void *to, wh_ptr place)
{
    wh_buffer *buffer = place.buffer;
    if (buffer) {
        if (place.offset > buffer->size)
            return whi_fail(WH_ERROR_VALUE, "it points to byte %" PRIu64 " of a buffer of %" PRIu64,
                            place.offset, buffer->size);
        if (buffer->is_with_gl)
            return whi_refuse_with_gl("its memory");
        if (buffer->context != context)
            WHI_TRY(check_reach(context, buffer));
        if (buffer->memory.is_host_only)
            return whi_fail(WH_ERROR_UNSUPPORTED,
                            "its buffer is host memory that kernels on %s cannot reach",
                            context->device->info.id);
        if (buffer->memory.host)
            whi_buffer_open_to_kernels(buffer);
        place.offset += buffer->memory.address;
    }
    put_bits(to, place.offset, sizeof(uint64_t));
    return WH_OK;
}

static wh_status put_own_bytes(const wh_context *context, void *to, const wh_arg *arg)
{
    switch (arg->kind) {
    case WH_ARG_POINTER:
        return put_pointer(context, to, arg->as.pointer);
    case WH_ARG_BYTES:
        memcpy(to, arg->as.bytes, arg->size);
        break;
    case WH_ARG_FLOAT:
        put_float(to, arg, own_size(arg));
        break;
    default:
        put_bits(to, arg->as.u, own_size(arg));
    }
    return WH_OK;
}

/* OpenCL's kinds of parameter and of argument go with little but each other. */
static wh_status put_opaque(const wh_context *context, void *to, const wh_param *param,
                            const wh_arg *arg)
{
    bool is_texture = arg->kind == WH_ARG_UNSIGNED && whi_is_lent_address(arg->as.u);
    bool is_image = arg->kind == WH_ARG_POINTER && arg->as.pointer.buffer;
    bool is_handle = arg->kind == WH_ARG_NATIVE || is_texture;
    if ((param->kind == WH_PARAM_LOCAL && arg->kind == WH_ARG_LOCAL) ||
        (param->kind == WH_PARAM_SAMPLER && is_handle) ||
        (param->kind == WH_PARAM_IMAGE && (is_handle || is_image)))
        return put_own_bytes(context, to, arg);
    return mismatch(WH_ERROR_TYPE, param, arg);
}

static wh_status put(const wh_context *context, void *to, const wh_param *param, const wh_arg *arg)
{
    if (param->kind >= WH_PARAM_LOCAL || arg->kind >= WH_ARG_LOCAL)
        return put_opaque(context, to, param, arg);
    /* A lent address would mean nothing to the kernel as a number. */
    if (arg->kind == WH_ARG_POINTER && param->kind != WH_PARAM_POINTER &&
        context->device->info.backend == WH_BACKEND_OPENCL)
        return mismatch(WH_ERROR_TYPE, param, arg);
    switch (param->kind) {
    case WH_PARAM_FLOAT:
        if (arg->kind != WH_ARG_FLOAT && !is_integer(arg))
            break;
        put_float(to, arg, param->size);
        return WH_OK;
    case WH_PARAM_STRUCT:
    case WH_PARAM_UNKNOWN:
        /* A number with no width of its own is no struct's bytes, whatever the size. */
        if (own_size(arg) != param->size ||
            (param->kind == WH_PARAM_STRUCT && !arg->size && arg->kind == WH_ARG_FLOAT))
            break;
        return put_own_bytes(context, to, arg);
    default:
        if (arg->kind == WH_ARG_POINTER && param->size == sizeof(uint64_t))
            return put_pointer(context, to, arg->as.pointer);
        if (!is_integer(arg))
            break;
        if (!integer_fits(arg, param))
            return mismatch(WH_ERROR_RANGE, param, arg);
        if (param->size > sizeof(uint64_t))
            memset(to, is_negative(arg) ? UINT8_MAX : 0, param->size);
        put_bits(to, arg->as.u, param->size);
        return WH_OK;
    }
    return mismatch(WH_ERROR_TYPE, param, arg);
}

static wh_status check_well_formed(const wh_arg *arg)
{
    /* For each kind, a bit for each size that it can have. */
    static const unsigned sizes[] = {
        [WH_ARG_SIGNED] = 0x117,  [WH_ARG_UNSIGNED] = 0x117, [WH_ARG_FLOAT] = 0x115,
        [WH_ARG_POINTER] = 0x101, [WH_ARG_LOCAL] = 0x100,    [WH_ARG_NATIVE] = 0x100};
    bool is_good = arg->kind == WH_ARG_BYTES
                       ? arg->as.bytes != NULL
                       : (unsigned)arg->kind < WHI_COUNT(sizes) && arg->size <= sizeof(uint64_t) &&
                             sizes[arg->kind] >> arg->size & 1;
    return is_good ? WH_OK
                   : whi_fail(WH_ERROR_VALUE, "its wh_arg, of kind %d and size %u, is malformed",
                              (int)arg->kind, arg->size);
}

__attribute__((cold)) static wh_status miscount(const wh_kernel *kernel, size_t count)
{
    const wh_kernel_info *info = &kernel->info;
    whi_text names = {0};
    for (int i = 0; i < info->param_count; i++) {
        whi_text_add(&names, i ? ", " : "");
        if (info->params[i].name)
            whi_text_add(&names, info->params[i].name);
        else
            describe_param(&names, &info->params[i]);
    }
    whi_error_set(0, "kernel %s(%s) takes %d argument%s, but was given %zu", info->name,
                  whi_text_string(&names), info->param_count, info->param_count == 1 ? "" : "s",
                  count);
    whi_text_free(&names);
    return WH_ERROR_TYPE;
}

__attribute__((cold)) static wh_status blame(wh_status status, const wh_kernel *kernel,
                                             size_t index, const char *name)
{
    return whi_fail(status, "kernel %s, parameter %zu%s%s%s: %s", kernel->name, index + 1,
                    name ? " (" : "", name ? name : "", name ? ")" : "", wh_error_message());
}

/* The commonest arguments need no conversion, and a launch has few cycles to spare. */
static inline bool put_unconverted(const wh_context *context, void *to, const wh_param *param,
                                   const wh_arg *arg)
{
    if (arg->kind == WH_ARG_POINTER) {
        const wh_buffer *buffer = arg->as.pointer.buffer;
        if (param->kind != WH_PARAM_POINTER || !buffer || buffer->context != context ||
            buffer->memory.host || buffer->is_with_gl || arg->as.pointer.offset > buffer->size)
            return false;
        put_bits(to, buffer->memory.address + arg->as.pointer.offset, sizeof(uint64_t));
        return true;
    }
    if (arg->size != sizeof(uint32_t) || param->size != sizeof(uint32_t))
        return false;
    if (is_integer(arg) && (param->kind == WH_PARAM_SIGNED || param->kind == WH_PARAM_UNSIGNED))
        put_bits(to, arg->as.u, sizeof(uint32_t));
    else if (arg->kind == WH_ARG_FLOAT && param->kind == WH_PARAM_FLOAT)
        put_float(to, arg, sizeof(float));
    else
        return false;
    return true;
}

__attribute__((noinline)) static wh_status convert(const wh_kernel *kernel, size_t index,
                                                   const wh_param *param, const wh_arg *arg,
                                                   unsigned char *block)
{
    wh_status status = check_well_formed(arg);
    if (status == WH_OK)
        status = put(kernel->module->context, block + param->offset, param, arg);
    return status == WH_OK ? WH_OK : blame(status, kernel, index, param->name);
}

/* Makes up a parameter like the argument, after the `*size` bytes that are in use. */
static wh_status append_like(const wh_kernel *kernel, const wh_arg *arg, uint32_t *size,
                             wh_param *param)
{
    enum { WIDEST_ALIGNMENT = 16 };
    uint64_t bytes = own_size(arg);
    uint64_t offset = whi_round_up(*size, bytes ? whi_min(bytes & -bytes, WIDEST_ALIGNMENT) : 1);
    if (offset + bytes > WHI_MOST_ARG_BYTES)
        return whi_fail(WH_ERROR_VALUE, "kernel %s was given more than %d bytes of arguments",
                        kernel->name, WHI_MOST_ARG_BYTES);
    param->kind = arg->kind == WH_ARG_POINTER  ? WH_PARAM_POINTER
                  : arg->kind == WH_ARG_LOCAL  ? WH_PARAM_LOCAL
                  : arg->kind == WH_ARG_NATIVE ? WH_PARAM_SAMPLER
                                               : WH_PARAM_UNKNOWN;
    param->size = (uint32_t)bytes;
    param->offset = (uint32_t)offset;
    *size = (uint32_t)(offset + bytes);
    return WH_OK;
}

__attribute__((noinline)) static wh_status pack_loosely(const wh_kernel *kernel, const wh_arg *args,
                                                        size_t count, unsigned char *block,
                                                        uint32_t *size)
{
    const wh_param *known = kernel->info.param_count < 0 ? NULL : kernel->info.params;
    for (size_t i = 0; i < count; i++) {
        wh_param param = known ? known[i] : (wh_param){0};
        if (!param.size)
            WHI_TRY(append_like(kernel, &args[i], size, &param));
        if (known && !known[i].size)
            memcpy(block + known[i].offset, &(whi_loose_arg){param.kind, param.size, param.offset},
                   sizeof(whi_loose_arg));
        WHI_TRY(convert(kernel, i, &param, &args[i], block));
    }
    return WH_OK;
}

wh_status whi_pack(const wh_kernel *kernel, const wh_arg *args, size_t count, unsigned char *block,
                   uint32_t *size)
{
    *size = kernel->args_size;
    if (kernel->info.param_count >= 0 && count != (size_t)kernel->info.param_count)
        return miscount(kernel, count);
    if (kernel->is_loose)
        return pack_loosely(kernel, args, count, block, size);
    const wh_context *context = kernel->module->context;
    const wh_param *params = kernel->info.params;
    for (size_t i = 0; i < count; i++)
        if (!put_unconverted(context, block + params[i].offset, &params[i], &args[i]))
            WHI_TRY(convert(kernel, i, &params[i], &args[i], block));
    return WH_OK;
}
