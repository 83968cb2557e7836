/* The plan for rewriting a kernel so that one call runs a whole block.
 *
 * The statements that hold barriers form the kernel's spine, which is run once. What lies between
 * is cut into pieces, and each piece gets a loop over the threads. A loop that strides over an
 * array is a piece too, with the loop over threads inside it. Any extra cut is sound, because it
 * only adds a barrier that all threads reach. */
#ifndef WHI_SOURCE_CPU_PLAN_H
#define WHI_SOURCE_CPU_PLAN_H

#include "source/cpu/effects.h"
#include "source/cpu/statement.h"

/* Where a variable of the spine is kept. */
typedef enum whi_keeping {
    WHI_KEPT_PRIVATE, /* in an array with an item for each thread */
    WHI_KEPT_LOCAL,   /* as it is, since one piece is all that needs it */
    WHI_RECOMPUTED,   /* by each piece: it never changes, and comes from indices alone */
    WHI_KEPT_ONCE,    /* all threads would hold the same value */
    WHI_KEPT_STATIC   /* it never was a thread's own: shared memory, a typedef, a constexpr */
} whi_keeping;

/* What the value of an expression can depend on. */
enum {
    WHI_ON_COLUMN = 1, /* threadIdx.x */
    WHI_ON_ROW = 2,    /* threadIdx.y or .z */
    WHI_ON_MEMORY = 4,
    WHI_ON_ANYTHING = 8 /* or it has effects, or is not understood */
};

/* Its declaration reads: specifiers, declarator (which holds the name), value, end. */
typedef struct whi_variable {
    uint32_t specifiers, specifiers_end, declarator, name, value, end;
    uint32_t scope_end;
    uint32_t step; /* that declares it; WHI_NO_TOKEN for a parameter */
    whi_keeping keeping;
    unsigned depends_on; /* if it is recomputed or kept once */
    bool is_pointer, is_array, is_reference;
    bool changes, escapes;
    bool is_wanted;  /* by the piece that is being written */
    bool is_counted; /* that piece finds it by counting up from the first thread of a run */
} whi_variable;

typedef enum whi_step_kind {
    WHI_STEP_SPINE, /* `text`, and then its tokens */
    WHI_STEP_DECLARE,
    WHI_STEP_STATEMENT,
    WHI_STEP_STRIDE
} whi_step_kind;

/* `for (; counter < bound; counter += stride) body`, however the source spells it. */
typedef struct whi_stride {
    uint32_t loop, counter, bound, bound_end, stride, stride_end, body, body_end;
} whi_stride;

typedef struct whi_step {
    whi_step_kind kind;
    uint32_t first, end;
    const char *text;
    bool runs_once;
    uint32_t variable; /* that it declares */
    whi_stride loop;
} whi_step;

enum { WHI_MOST_VARIABLES = 512, WHI_MOST_STEPS = 2048 };

typedef struct whi_plan {
    const whi_effects *effects;
    const whi_unit *unit;
    const uint8_t *meanings; /* of each name outside the kernel */
    const whi_entity *kernel;
    uint32_t variable_count, step_count, declined_count;
    bool is_cut; /* by a barrier or a stride */
    whi_variable variables[WHI_MOST_VARIABLES];
    whi_step steps[WHI_MOST_STEPS];
    uint32_t declined[WHI_MOST_STEPS]; /* loops that only looked like strides */
} whi_plan;

/* Each returns false if it does not fully understand the kernel. whi_plan_sort also does when it
 * declines a stride, and then both can be tried again. */
bool whi_plan_steps(whi_plan *plan);
bool whi_plan_sort(whi_plan *plan);

/* Whether the kernel would do the same if blocks that are neighbours in x were one wide block. */
bool whi_ignores_block_width(const whi_effects *effects, const whi_entity *kernel);

/* Appends the new body, without its braces. */
void whi_plan_write(whi_plan *plan, whi_text *out);

/* The step after the last one of the piece that starts at `first`. */
uint32_t whi_piece_end(const whi_plan *plan, uint32_t first);

/* Whether a statement can jump out of itself by one of these: "break continue". */
bool whi_jumps_out(const whi_unit *unit, uint32_t first, uint32_t end, const char *jumps);

/* Whether a statement is `return;`, with or without braces. */
bool whi_only_returns(const whi_unit *unit, uint32_t first, uint32_t end);

/* Expressions. A name that an inner scope declares again is taken for the spine's variable, which
 * can only make that look more changeable than it is. */

/* Fills an array of name_count zeros, for a plan's `meanings`. */
void whi_find_meanings(const whi_unit *unit, uint8_t *meanings);

/* The variable that a token names, or NULL. */
whi_variable *whi_variable_at(whi_plan *plan, uint32_t at);

/* Whether this mention may change the variable, and whether it may give its address away. */
bool whi_use_changes(whi_plan *plan, const whi_variable *variable, uint32_t at);
bool whi_use_escapes(whi_plan *plan, const whi_variable *variable, uint32_t at);

/* What a token that names no variable adds to the dependencies of its expression. */
unsigned whi_token_depends_on(whi_plan *plan, uint32_t at);
unsigned whi_depends_on(whi_plan *plan, uint32_t first, uint32_t end);

/* Whether the tokens would stay whole as the right side of a `<`. */
bool whi_is_one_operand(const whi_unit *unit, uint32_t first, uint32_t end);

#endif
