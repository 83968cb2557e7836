/* Many kernels know their place along x only as `blockIdx.x * blockDim.x + threadIdx.x`. Their
 * narrow blocks can be run side by side as one, which makes the rows long enough for vectors. */
#include "source/cpu/plan.h"

/* Tokens that leave a sum between them whole. */
#define BEFORE_A_SUM "= ( [ , return"
#define AFTER_A_SUM "; ) ] , + - < <= > >= == !="

/* Each reader gives the token after what it reads. If that is not there, or `at` is 0, it gives 0.
 */
static uint32_t read_one(const whi_unit *unit, uint32_t at, const char *spellings)
{
    return at && whi_is(unit, at, spellings) ? at + 1 : 0;
}

static uint32_t read_x(const whi_unit *unit, uint32_t at, const char *name)
{
    return read_one(unit, read_one(unit, read_one(unit, at, name), "."), "x");
}

/* There need be none. */
static uint32_t read_cast(const whi_unit *unit, uint32_t at)
{
    uint32_t end = at + 1;
    while (whi_is(unit, end, "int long unsigned size_t"))
        end++;
    return read_one(unit, at, "(") && end > at + 1 && whi_is(unit, end, ")") ? end + 1 : at;
}

static uint32_t read_block_start(const whi_unit *unit, uint32_t at)
{
    uint32_t first = read_cast(unit, at);
    if (first == at && read_one(unit, at, "("))
        return read_one(unit, read_block_start(unit, at + 1), ")");
    bool is_index_first = whi_is(unit, first, "blockIdx");
    at = read_one(unit, read_x(unit, first, is_index_first ? "blockIdx" : "blockDim"), "*");
    return read_x(unit, at, is_index_first ? "blockDim" : "blockIdx");
}

static uint32_t read_global_x(const whi_unit *unit, uint32_t at)
{
    if (!whi_is(unit, at - 1, BEFORE_A_SUM))
        return 0;
    uint32_t end = whi_is(unit, at, "threadIdx")
                       ? read_block_start(unit, read_one(unit, read_x(unit, at, "threadIdx"), "+"))
                       : read_x(unit, read_one(unit, read_block_start(unit, at), "+"), "threadIdx");
    return read_one(unit, end, AFTER_A_SUM) ? end : 0;
}

bool whi_ignores_block_width(const whi_effects *effects, const whi_entity *kernel)
{
    const whi_unit *unit = effects->unit;
    for (uint32_t at = kernel->parameters; at < kernel->last; at++) {
        uint32_t end = read_global_x(unit, at);
        bool is_across = whi_is(unit, at, "threadIdx blockIdx blockDim gridDim") &&
                         whi_is(unit, at + 1, ".") && whi_is(unit, at + 2, "y z");
        if (end)
            at = end - 1;
        else if (!is_across &&
                 whi_effects_of(effects, at, at + 1) & (WHI_KNOWS_PLACE | WHI_SUSPENDS))
            return false;
    }
    return !(effects->ambient & WHI_KNOWS_PLACE);
}
