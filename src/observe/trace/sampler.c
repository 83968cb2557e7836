#include "observe/trace/sampler.h"

#include "base/hash.h"
#include "base/util.h"

static uint64_t magnitude(uint64_t value)
{
    return value ? (uint64_t)__builtin_clzll(value) : 64;
}

static uint64_t launch_magnitudes(const whi_op *op)
{
    const whi_launch *launch = &op->as.launch.native;
    uint64_t sum = (uint64_t)launch->grid.x * launch->grid.y * launch->grid.z;
    for (uint32_t i = 0; launch->range && i < launch->range->dimensions; i++)
        sum = (i ? sum : 1) * launch->range->global[i];
    sum = magnitude(sum);
    for (size_t i = 0; i < op->as.launch.arg_count; i++)
        if (op->as.launch.args[i].kind <= WH_ARG_UNSIGNED)
            sum = sum * 67 + magnitude(op->as.launch.args[i].as.u);
    return sum;
}

uint64_t whi_likeness(const whi_op *op, whi_site site)
{
    uint64_t traits[2] = {0};
    if (op->kind == WHI_OP_LAUNCH) {
        traits[0] = (uintptr_t)op->as.launch.kernel;
        traits[1] = launch_magnitudes(op);
    } else if (op->kind == WHI_OP_COPY || op->kind == WHI_OP_STAGED_COPY) {
        const whi_copy *copy = &op->as.copy.native;
        traits[0] = copy->to.space << 8 | copy->from.space;
        traits[1] = magnitude(whi_copy_bytes(copy));
    } else if (op->kind == WHI_OP_FILL) {
        traits[1] = magnitude(op->as.fill.native.count * op->as.fill.native.rows);
    } else if (op->kind == WHI_OP_GRAPH) {
        traits[0] = (uintptr_t)op->as.graph;
    }
    return whi_hash(traits, sizeof traits, site << 8 | op->kind);
}

whi_forecast whi_sampler_forecast(const whi_sampler *sampler, uint64_t likeness)
{
    enum { ALWAYS_TIMED = 1000000, STEADY_PERCENT = 3, OF_SHORT = 32, OF_STEADY = 8 };
    const whi_profile *profile = &sampler->profiles[likeness % WHI_COUNT(sampler->profiles)];
    if (profile->likeness != likeness || profile->sample_count < WHI_COUNT(profile->samples))
        return (whi_forecast){0, 1};
    uint64_t a = profile->samples[0], b = profile->samples[1], c = profile->samples[2];
    uint64_t median = whi_max(whi_min(a, b), whi_min(whi_max(a, b), c));
    uint64_t least = whi_min(whi_min(a, b), c), most = whi_max(whi_max(a, b), c);
    bool is_steady = most < ALWAYS_TIMED && 100 * (most - least) <= STEADY_PERCENT * median;
    return (whi_forecast){median, most < WHI_LONG_OPERATION ? OF_SHORT : is_steady ? OF_STEADY : 1};
}

/* At random, so as not to fall in step with a loop. */
bool whi_sampler_picks(whi_sampler *sampler, whi_forecast forecast)
{
    enum { FIRST_TIMED = 1000 };
    sampler->dice = sampler->dice * 6364136223846793005U + 1442695040888963407U;
    return sampler->operations++ < FIRST_TIMED || (sampler->dice >> 40) % forecast.one_in == 0;
}

void whi_sampler_learn(whi_sampler *sampler, uint64_t likeness, uint64_t time)
{
    whi_profile *profile = &sampler->profiles[likeness % WHI_COUNT(sampler->profiles)];
    if (profile->likeness != likeness)
        *profile = (whi_profile){likeness};
    profile->samples[profile->sample_count++ % WHI_COUNT(profile->samples)] = time;
}
