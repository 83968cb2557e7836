/* Starting up is half of clang's time for a small kernel, and compiles come in bursts. So one
 * compiler may stand by for the next source. It leaves after a second, and before the program forks
 * or exits, so that the program's own waits for children do not meet it. */
#ifndef WHI_BACKEND_CPU_EXEC_STANDBY_H
#define WHI_BACKEND_CPU_EXEC_STANDBY_H

#include "base/process.h"
#include "base/words.h"

/* Starts that command, unless one stands by already or it cannot be done. */
void whi_standby_post(const whi_words *command);

/* Hands over the one that stands by, if it runs that command. Another is dismissed. */
bool whi_standby_take(const whi_words *command, whi_process *process);

#endif
