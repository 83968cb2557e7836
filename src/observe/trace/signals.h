/* A process that is told to end, as the workers of a pool are, still writes its trace. */
#ifndef WHI_OBSERVE_TRACE_SIGNALS_H
#define WHI_OBSERVE_TRACE_SIGNALS_H

#include <stdbool.h>

/* Sets the handlers, which end the process at once until whi_signals_catch. Call it before any
 * driver loads: LLVM, inside OpenCL drivers, sets its own and passes the signal on to those that it
 * found. Later they would be taken for the program's. */
void whi_signals_claim(void);

/* Catches SIGTERM and SIGINT, unless the program does. `finish` then runs on another thread, and
 * the signal takes its course. `is_busy`, called in the handler, says whether the interrupted
 * thread may hold something that `finish` needs. */
void whi_signals_catch(void (*finish)(void), bool (*is_busy)(void));

/* Does not return if such a signal has come. For a thread that was busy, once it no longer is. */
void whi_signals_yield(void);

#endif
