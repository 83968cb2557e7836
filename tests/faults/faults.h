/*     faults runtime [TEST]                     on the device that WHERRY_DEVICE names
 *     faults readers [TEST [SEED [SECONDS]]]    with SECONDS, each fuzzer runs for that long
 *
 * TEST may hold wildcards. */
#ifndef WHERRY_TESTS_FAULTS_H
#define WHERRY_TESTS_FAULTS_H

#include "../unit/scratch.h"

#include <wherry/wherry.h>

int test_runtime(void);
int test_readers(uint64_t seed, uint64_t seconds);

/* failure.c */

typedef enum failure_kind {
    ONE_FAILURE, /* of an allocation, a new thread or a back end's call, for want of memory */
    NO_MORE_MEMORY,
    DEVICE_LOST /* every call of the back end from then on */
} failure_kind;

/* Lets `spared` calls that could fail in this way succeed first, on any thread. */
void failure_arm(failure_kind kind, long spared);
/* Says whether anything failed. */
bool failure_disarm(void);
/* For a stand-in of a back end's or a driver's call: how it is to fail, or WH_OK. */
wh_status failure_of_call(void);
bool failure_of_driver(void);

/* wrapped.c */

/* Puts a back end whose calls can fail in front of the device's own, before it is opened. */
void wrap_backend(wh_device *device);
/* How many of the back end's objects exist. */
long wrapped_objects(void);

/* readers.c: code that reads text or binaries from outside. */

typedef struct reader {
    /* Appends what it found. `input` has a NUL after it, and may be changed. */
    wh_status (*read)(whi_text *input, whi_text *found);
    void (*write_sample)(uint32_t number, whi_text *sample);
    uint32_t sample_count;
    bool is_binary;
    uint32_t rounds; /* of a short fuzz */
} reader;

/* clang-format off */
#define READERS(X) \
    X(tokens) X(options) X(cuda_rewriter) X(cuda_messages) X(plain_macros) X(cpu_rewriter) \
    X(ptx) X(cubin) X(host_object) X(opencl_image) X(cache_entry)
/* clang-format on */
#define DECLARE_READER(name) extern const reader name##_reader;
READERS(DECLARE_READER)

#endif
