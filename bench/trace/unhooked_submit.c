/* The core's door for work as it would be if nobody could watch. */
#include "core/observer.h"

#undef WHI_ACT
#define WHI_ACT(call, ...) (call)

#include "core/submit.c" /* NOLINT(bugprone-suspicious-include) */
