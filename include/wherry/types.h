/* The object types and the small values that every other header shares. */
#ifndef WHERRY_TYPES_H
#define WHERRY_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WH_VERSION "0.1.0"

#ifdef __cplusplus
#define WH_API extern "C" __attribute__((visibility("default")))
#else
#define WH_API extern __attribute__((visibility("default")))
#endif
#define WH_MUST_USE __attribute__((warn_unused_result))
/* A wrapper that leaves no frame, so that the checker and the tracer see the line that used it. */
#define WH_INLINE static inline __attribute__((always_inline))

typedef struct wh_device wh_device;
typedef struct wh_context wh_context;
typedef struct wh_stream wh_stream;
typedef struct wh_event wh_event;
typedef struct wh_buffer wh_buffer;
typedef struct wh_image wh_image;
typedef struct wh_binary wh_binary;
typedef struct wh_module wh_module;
typedef struct wh_kernel wh_kernel;
typedef struct wh_graph wh_graph;

/* Option structs start with their own size, so that they can grow. Zero means the default in every
 * other field, and a NULL struct means all defaults. This macro builds one in place:
 *
 *     wh_stream_create(context, WH_OPTIONS(wh_stream_options, .priority = 1), &stream)
 *
 * C++ has no compound literals: declare the struct and set `struct_size` to its sizeof. */
#define WH_OPTIONS(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})

/* A place in device memory. With a NULL buffer, `offset` is a raw address. */
typedef struct wh_ptr {
    wh_buffer *buffer;
    uint64_t offset;
} wh_ptr;

static inline wh_ptr wh_at(wh_buffer *buffer, uint64_t offset)
{
    wh_ptr place = {buffer, offset};
    return place;
}

static inline wh_ptr wh_address(uint64_t address)
{
    return wh_at(NULL, address);
}

/* Ties one queued operation to work on other streams. Every general enqueue takes one, or NULL. */
typedef struct wh_order {
    wh_event *const *after; /* the operation starts once these have happened */
    size_t after_count;
    wh_event **done; /* if not NULL, receives a new event that happens when it ends */
} wh_order;

/* The version of the library that is loaded, in the form of WH_VERSION. */
WH_API const char *wh_version(void);

#endif
