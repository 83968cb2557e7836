/* Wherry: compile kernels at run time, move data and launch work, on a GPU or on the CPU.
 *
 * These rules hold for every function, unless its own comment says otherwise.
 *
 * Ownership.  An object that arrives through an out-parameter carries one reference, which the
 *   caller releases. An object or string that is returned is borrowed from the argument. Releasing
 *   NULL does nothing. Children keep their parents alive and queued work keeps what it uses, so any
 *   order of release is right. A call that fails creates nothing and sets its out-object to NULL.
 * Blocking.  A call that takes a stream queues work and returns; it waits only if the queue is
 *   full. Calls that wait for the device say "Blocks".
 * Threads.  Any function may be called from any thread, on any object, at the same time.
 * Structs.  One that starts with `struct_size`, or that only the library makes, may grow in later
 *   versions. Every other keeps its layout. Names that end in an underscore are private.
 *
 * Four headers are included by name: <wherry/gl.h>, <wherry/mpi.h>, <wherry/native.h> and
 * <wherry/opencl.h>.
 */
#ifndef WHERRY_WHERRY_H
#define WHERRY_WHERRY_H

#include <wherry/array.h>
#include <wherry/array_kernel.h>
#include <wherry/array_math.h>
#include <wherry/buffer.h>
#include <wherry/context.h>
#include <wherry/copy.h>
#include <wherry/device.h>
#include <wherry/event.h>
#include <wherry/graph.h>
#include <wherry/group.h>
#include <wherry/launch.h>
#include <wherry/module.h>
#include <wherry/pipeline.h>
#include <wherry/status.h>
#include <wherry/stream.h>
#include <wherry/texture.h>

#endif
