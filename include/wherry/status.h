/* How calls fail. The library never aborts: a call returns a status, and leaves the details in a
 * record that belongs to the calling thread and lasts until that thread's next call. */
#ifndef WHERRY_STATUS_H
#define WHERRY_STATUS_H

#include <wherry/types.h>

/* New codes go at the end. */
#define WH_STATUS_LIST(X)                                                                          \
    X(WH_OK, "success")                                                                            \
    X(WH_ERROR_VALUE, "an argument has an invalid value")                                          \
    X(WH_ERROR_TYPE, "arguments are of the wrong kind or number")                                  \
    X(WH_ERROR_RANGE, "a number does not fit its destination")                                     \
    X(WH_ERROR_STATE, "the object's state does not allow this")                                    \
    X(WH_ERROR_NOT_FOUND, "nothing has that name")                                                 \
    X(WH_ERROR_NOT_READY, "the work has not finished")                                             \
    X(WH_ERROR_MEMORY, "out of memory")                                                            \
    X(WH_ERROR_UNSUPPORTED, "the device cannot do this")                                           \
    X(WH_ERROR_UNAVAILABLE, "a driver, device or compiler is not installed")                       \
    X(WH_ERROR_COMPILE, "the source does not compile")                                             \
    X(WH_ERROR_LAUNCH, "the launch needs more resources than the device has")                      \
    X(WH_ERROR_FAULT, "a kernel faulted")                                                          \
    X(WH_ERROR_SYSTEM, "the driver or the operating system failed")                                \
    X(WH_ERROR_INTERRUPTED, "the program interrupted a wait")                                      \
    X(WH_ERROR_CANCELLED, "a progress function stopped the work")

#define WH_STATUS_ENUMERATOR_(name, text) name,
typedef enum wh_status { WH_STATUS_LIST(WH_STATUS_ENUMERATOR_) } wh_status;

/* The enumerator's own name, and its general meaning. Both strings are static. */
WH_API const char *wh_status_name(wh_status status);
WH_API const char *wh_status_text(wh_status status);

/* What went wrong in this thread's last failed call, with the compiler's log if there is one. */
WH_API const char *wh_error_message(void);

/* The driver's own code for that failure (a CUresult on CUDA), or 0 if the driver had no part. */
WH_API int wh_error_native_code(void);

/* Lets a library that is built on Wherry fail in the same way. The message is copied; NULL says
 * that there was no memory for one. */
WH_API void wh_error_set(const char *message, int native_code);

#endif
