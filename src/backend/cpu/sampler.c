/* The rounding here is that of an H100's texture unit, found by measuring one. */
#include "backend/cpu/sampler.h"

#include "backend/cpu/watch/probe.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    STEP_BITS = 8, /* a sample is placed, and its texels are weighted, in 256ths */
    STEPS = 1 << STEP_BITS,
    OUTSIDE = -1 /* the index of the border */
};

#define INLINE static inline __attribute__((always_inline))

/* Where a sample falls along one axis: between two texels, `steps` from the first. */
typedef struct span {
    int index[2];
    int steps;
} span;

/* ---- Channels ---- */

#define LOAD(type, from)                                                                           \
    __extension__({                                                                                \
        type loaded_;                                                                              \
        memcpy(&loaded_, from, sizeof loaded_);                                                    \
        loaded_;                                                                                   \
    })

static float widen_half(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 0    ? (float)fraction * 0x1p-24F
                 : exponent == 31 ? (fraction ? NAN : INFINITY)
                                  : (float)(fraction + 1024) * 0x1p-25F * (float)(1U << exponent);
    return half >> 15 ? -size : size;
}

static double to_half_precision(double value, double (*to_whole)(double))
{
    int exponent = 0;
    frexp(value, &exponent);
    double unit = ldexp(1, exponent < -13 ? -24 : exponent - 11);
    return isfinite(value) ? to_whole(value / unit) * unit : value;
}

/* The integer that a normalized read turns into 1. */
INLINE int full_scale(wh_channel_type type)
{
    return type == WH_CHANNEL_U8    ? UINT8_MAX
           : type == WH_CHANNEL_I8  ? INT8_MAX
           : type == WH_CHANNEL_U16 ? UINT16_MAX
                                    : INT16_MAX;
}

INLINE bool is_signed(wh_channel_type type)
{
    return type == WH_CHANNEL_I8 || type == WH_CHANNEL_I16;
}

/* A channel as it is stored. One of 32 bits is taken for a float, which it is if it is filtered. */
INLINE float stored(wh_channel_type type, const unsigned char *texel, size_t channel)
{
    switch (type) {
    case WH_CHANNEL_F16:
        return widen_half(LOAD(uint16_t, texel + 2 * channel));
    case WH_CHANNEL_U8:
        return texel[channel];
    case WH_CHANNEL_U16:
        return LOAD(uint16_t, texel + 2 * channel);
    case WH_CHANNEL_I8:
        return LOAD(int8_t, texel + channel);
    case WH_CHANNEL_I16:
        return LOAD(int16_t, texel + 2 * channel);
    default:
        return LOAD(float, texel + 4 * channel);
    }
}

/* The border becomes what a texel could hold. */
static float stored_border(wh_channel_type type, const wh_sampling *sampling, int channel)
{
    float value = sampling->border[channel];
    if (whi_channel_bytes(type) == 4)
        return value;
    if (type == WH_CHANNEL_F16)
        return (float)to_half_precision(value, trunc);
    if (!sampling->normalized_reads)
        return truncf(value);
    value = fminf(fmaxf(value, is_signed(type) ? -1 : 0), 1) * (float)full_scale(type);
    return copysignf(ceilf(fabsf(value) - 0.5F), value);
}

/* A kernel's instrumentation does not see what the library reads for it. */
INLINE const unsigned char *noted(const unsigned char *texel, size_t size)
{
    if (__builtin_expect(whi_cpu_instruments, false))
        whi_probe_note_texel(texel, size);
    return texel;
}

/* NULL for the border. */
INLINE const unsigned char *texel_at(const whi_cpu_sampler *self, int x, int y, int z)
{
    const whi_texture_object *t = &self->object;
    return (x | y | z) < 0 ? NULL
                           : noted(t->data + z * t->slice_pitch + y * t->row_pitch +
                                       (size_t)x * self->texel_bytes,
                                   self->texel_bytes);
}

static whi_channels read_texel(const whi_cpu_sampler *self, int x, int y, int z)
{
    wh_channel_type type = self->format.type;
    const unsigned char *texel = texel_at(self, x, y, z);
    whi_channels read = {.u = {0}};
    for (size_t i = 0; i < self->format.channels; i++) {
        if (whi_channel_bytes(type) == 4) {
            read.u[i] = texel ? LOAD(uint32_t, texel + 4 * i)
                              : whi_border_bits(type, &self->sampling, (int)i);
            continue;
        }
        float value = texel ? stored(type, texel, i) : self->border[i];
        if (self->sampling.normalized_reads)
            read.f[i] = value < (float)-full_scale(type) ? -1 : value / (float)full_scale(type);
        else if (type == WH_CHANNEL_F16)
            read.f[i] = value;
        else
            read.u[i] = (uint32_t)(int)value;
    }
    return read;
}

/* ---- Coordinates ---- */

INLINE int64_t round_down(double value)
{
    int64_t whole = (int64_t)value;
    return whole - ((double)whole > value);
}

INLINE int resolve(int64_t index, int size, wh_address_mode mode)
{
    if (index >= 0 && index < size)
        return (int)index;
    if (mode == WH_ADDRESS_CLAMP)
        return index < 0 ? 0 : size - 1;
    if (mode == WH_ADDRESS_BORDER)
        return OUTSIDE;
    int period = mode == WH_ADDRESS_WRAP ? size : 2 * size;
    int phase = (int)((index % period + period) % period);
    return phase < size ? phase : period - 1 - phase;
}

/* In halves of a step, rounded down. */
INLINE int64_t position(float coordinate, int size, int normalized_bits)
{
    /* From here on floats are even integers, which all wrap and mirror to the same place. */
    const float far = 0x1p24F;
    float x = !(fabsf(coordinate) >= FLT_MIN) ? 0
              : fabsf(coordinate) < far       ? coordinate
                                              : copysignf(far, coordinate);
    if (!normalized_bits)
        return round_down((double)x * 2 * STEPS);
    return round_down((double)x * (1 << normalized_bits)) * size >>
           (normalized_bits - STEP_BITS - 1);
}

INLINE span place(const whi_cpu_sampler *self, int axis, float coordinate, int size, bool filtered)
{
    int64_t halves = position(coordinate, size, self->normalized_bits);
    wh_address_mode mode = self->sampling.address[axis];
    if (!filtered)
        return (span){{resolve(halves >> (STEP_BITS + 1), size, mode)}, 0};
    int64_t steps = ((halves + 1) >> 1) - STEPS / 2;
    int first = resolve(steps >> STEP_BITS, size, mode);
    int second = resolve((steps >> STEP_BITS) + 1, size, mode);
    bool is_clamped = mode == WH_ADDRESS_CLAMP && first == second;
    return (span){{first, second}, is_clamped ? 0 : (int)(steps & (STEPS - 1))};
}

/* A negative layer counts as a large one. */
static int clamp_layer(int layer, int count)
{
    return (unsigned)layer < (unsigned)count ? layer : count - 1;
}

/* ---- Filtering ---- */

INLINE int part_of(int whole, int steps)
{
    return (whole * steps + STEPS / 2) >> STEP_BITS;
}

/* Narrow channels come out of the filter with 16 bits. */
INLINE float round_filtered(wh_channel_type type, double value)
{
    if (type == WH_CHANNEL_F32)
        return (float)value;
    if (type == WH_CHANNEL_F16)
        return (float)to_half_precision(value, round);
    int most = is_signed(type) ? INT16_MAX : UINT16_MAX;
    int64_t level = round_down(value * most / full_scale(type) + 0.5);
    return level < -most ? -1 : (float)level / (float)most;
}

/* Shares `whole` out among four texels in whole steps: along x, and then along y. */
INLINE void weigh(int whole, int x_steps, int y_steps, int weights[4])
{
    int right = part_of(whole, x_steps), left = whole - right;
    weights[0] = part_of(left, STEPS - y_steps);
    weights[2] = left - weights[0];
    weights[3] = part_of(right, y_steps);
    weights[1] = right - weights[3];
}

INLINE whi_channels blend_as(const whi_cpu_sampler *self, const span at[3], wh_channel_type type,
                             size_t channels)
{
    double sum[4] = {0};
    for (int k = 0; k <= (at[2].steps > 0); k++) {
        int weights[4];
        weigh(k ? at[2].steps : STEPS - at[2].steps, at[0].steps, at[1].steps, weights);
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            const unsigned char *texel =
                texel_at(self, at[0].index[i % 2], at[1].index[i / 2], at[2].index[k]);
            for (size_t c = 0; c < channels && weights[i]; c++)
                sum[c] += (double)weights[i] * (texel ? stored(type, texel, c) : self->border[c]);
        }
    }
    whi_channels read = {.u = {0}};
    for (size_t c = 0; c < channels; c++)
        read.f[c] = round_filtered(type, sum[c] / STEPS);
    return read;
}

INLINE whi_channels read_at(const whi_cpu_sampler *self, const span at[3])
{
    wh_texel_format format = self->format;
    if (self->sampling.filter == WH_FILTER_POINT)
        return read_texel(self, at[0].index[0], at[1].index[0], at[2].index[0]);
    if (format.type == WH_CHANNEL_F32 && format.channels == 1)
        return blend_as(self, at, WH_CHANNEL_F32, 1);
    if (format.type == WH_CHANNEL_U8 && format.channels == 4)
        return blend_as(self, at, WH_CHANNEL_U8, 4);
    return blend_as(self, at, format.type, format.channels);
}

/* ---- Fetches ---- */

static whi_channels gather(const whi_cpu_sampler *self, float x, float y, int channel)
{
    static const int corners[4][2] = {{0, 1}, {1, 1}, {1, 0}, {0, 0}};
    span across = place(self, 0, x, self->object.width, true);
    span down = place(self, 1, y, self->object.height, true);
    whi_channels four;
    for (int i = 0; i < 4; i++)
        four.u[i] = read_texel(self, across.index[corners[i][0]], down.index[corners[i][1]], 0)
                        .u[channel & 3];
    return four;
}

/* The direction's largest component picks a face, and the other two a point on it. */
static whi_channels sample_cube(const whi_cpu_sampler *self, float x, float y, float z, int cube)
{
    float ax = fabsf(x), ay = fabsf(y), az = fabsf(z);
    int face = az >= ax && az >= ay ? 4 + (z < 0) : ay >= ax ? 2 + (y < 0) : x < 0;
    const float on_face[6][3] = {{-z, -y, ax}, {z, -y, ax}, {x, z, ay},
                                 {x, -z, ay},  {x, -y, az}, {-x, -y, az}};
    float length = fmaxf(on_face[face][2], FLT_MIN);
    span at[3];
    for (int axis = 0; axis < 2; axis++)
        at[axis] = place(self, axis, (on_face[face][axis] / length + 1) / 2,
                         axis ? self->object.height : self->object.width,
                         self->sampling.filter == WH_FILTER_LINEAR);
    int cubes = self->object.depth / 6;
    at[2] = (span){{cubes ? 6 * clamp_layer(cube, cubes) + face : 0}};
    return read_at(self, at);
}

static whi_channels sample(const whi_texture_object *t, whi_fetch_kind kind, float x, float y,
                           float z, int layer)
{
    const whi_cpu_sampler *self = (const whi_cpu_sampler *)t;
    const wh_sampling *sampling = &self->sampling;
    if (kind == WHI_FETCH_INDEX)
        return layer >= 0 && layer < t->width ? read_texel(self, layer, 0, 0)
                                              : (whi_channels){.u = {0}};
    if (kind == WHI_FETCH_GATHER)
        return gather(self, x, y, layer);
    if (kind == WHI_FETCH_CUBE)
        return sample_cube(self, x, y, z, layer);

    bool filtered = sampling->filter == WH_FILTER_LINEAR;
    const span at[3] = {place(self, 0, x, t->width, filtered),
                        place(self, 1, y, t->height, filtered),
                        kind == WHI_FETCH_3D ? place(self, 2, z, t->depth, filtered)
                                             : (span){{clamp_layer(layer, t->depth)}}};
    return read_at(self, at);
}

/* A short cut for the commonest filtered fetch: floats in a plane, away from its edges. */
static whi_channels sample_floats(const whi_texture_object *t, whi_fetch_kind kind, float x,
                                  float y, float z, int layer)
{
    if (!(kind == WHI_FETCH_2D && !layer && x >= 1 && y >= 1 && x < (float)(t->width - 1) &&
          y < (float)(t->height - 1)))
        return sample(t, kind, x, y, z, layer);
    int across = ((int)(x * 2 * STEPS) + 1 - STEPS) >> 1,
        down = ((int)(y * 2 * STEPS) + 1 - STEPS) >> 1;
    const unsigned char *corner =
        t->data + (down >> STEP_BITS) * t->row_pitch + (across >> STEP_BITS) * sizeof(float);
    int weights[4];
    weigh(STEPS, across & (STEPS - 1), down & (STEPS - 1), weights);
    double sum = 0;
    for (int i = 0; i < 4; i++)
        if (weights[i])
            sum +=
                (double)weights[i] *
                stored(WH_CHANNEL_F32,
                       noted(corner + i / 2 * t->row_pitch + i % 2 * sizeof(float), sizeof(float)),
                       0);
    return (whi_channels){.f = {(float)(sum / STEPS)}};
}

static int precision_for(const whi_texture_object *t)
{
    int longest = t->width > t->height ? t->width : t->height;
    return longest > 65536 ? 23 : longest > 8192 || t->depth > 2048 ? 22 : 21;
}

void whi_cpu_sampler_start(whi_cpu_sampler *sampler)
{
    const wh_sampling *sampling = &sampler->sampling;
    wh_texel_format format = sampler->format;
    uint32_t channel_bytes = whi_channel_bytes(format.type);
    sampler->normalized_bits =
        sampling->normalized_coordinates ? precision_for(&sampler->object) : 0;
    sampler->texel_bytes = channel_bytes * format.channels;
    for (int channel = 0; channel < 4; channel++)
        sampler->border[channel] = stored_border(format.type, sampling, channel);
    bool is_plain = sampling->filter == WH_FILTER_POINT && !sampling->normalized_coordinates &&
                    !sampling->normalized_reads && format.type != WH_CHANNEL_F16;
    sampler->object.plain_layout =
        is_plain ? (int)WHI_TEXEL_LAYOUT(channel_bytes, format.channels) : 0;
    bool has_short_cut = sampling->filter == WH_FILTER_LINEAR &&
                         !sampling->normalized_coordinates && format.type == WH_CHANNEL_F32 &&
                         format.channels == 1;
    sampler->object.sample = has_short_cut ? sample_floats : sample;
}
