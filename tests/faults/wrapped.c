#include "faults.h"

#include "backend/cuda/driver.h"
#include "backend/texture.h"
#include "core/device.h"

static const whi_backend *real;
static const whi_texture_backend *real_textures;
static whi_backend wrapped;
static whi_texture_backend wrapped_textures;
static atomic_long objects;
static void *_Atomic last_queried;

long wrapped_objects(void)
{
    return objects;
}

/* A loop that polls would add calls without end. */
static bool is_repeated(const char *slot, void *object)
{
    return strstr(slot, "query") && atomic_exchange(&last_queried, object) == object;
}

/* clang-format off */
/* X(table, slot, the objects that it makes, parameters, arguments) */
#define CALLS(X)                                                                                   \
    X(, context_open, 1, (int a, void **b, void **c), (a, b, c))                                   \
    X(, context_synchronize, 0, (void *a), (a))                                                    \
    X(, memory_available, 0, (void *a, uint64_t *b), (a, b))                                       \
    X(, memory_acquire, 1, (void *a, unsigned b, whi_memory *c), (a, b, c))                        \
    X(, stream_create, 1, (void *a, unsigned b, unsigned c, void **d), (a, b, c, d))               \
    X(, stream_wait, 0, (void *a, void *b), (a, b))                                                \
    X(, stream_call, 0, (void *a, void (*b)(void *), void *c), (a, b, c))                          \
    X(, stream_link, 0, (void *a, const whi_links *b, whi_issue c, void *d), (a, b, c, d))         \
    X(, event_create, 1, (void *a, unsigned b, void **c), (a, b, c))                               \
    X(, event_record, 0, (void *a, void *b), (a, b))                                               \
    X(, event_elapsed, 0, (void *a, void *b, double *c), (a, b, c))                                \
    X(, copy, 0, (void *a, const whi_copy *b), (a, b))                                             \
    X(, fill, 0, (void *a, const whi_fill *b), (a, b))                                             \
    X(, launch, 0, (void *a, const whi_launch *b), (a, b))                                         \
    X(, module_load, 1, (void *a, const void *b, size_t c, void **d), (a, b, c, d))                \
    X(, module_kernel, 0, (void *a, const char *b, void **c, wh_kernel_info *d), (a, b, c, d))     \
    X(, module_global, 0, (void *a, const char *b, uint64_t *c, uint64_t *d), (a, b, c, d))        \
    X(, kernel_occupancy, 0, (void *a, uint32_t b, uint32_t c, uint32_t *d), (a, b, c, d))         \
    X(, graph_create, 1, (void *a, whi_issue b, void *c, void **d), (a, b, c, d))                  \
    X(, graph_launch, 0, (void *a, void *b), (a, b))                                               \
    X(_textures, image_create, 1, (void *a, const wh_image_options *b, void **c), (a, b, c))       \
    X(_textures, texture_create, 1,                                                                \
      (void *a, const whi_texels *b, const wh_sampling *c, uint64_t *d), (a, b, c, d))             \
    X(_textures, surface_create, 1, (void *a, const whi_texels *b, uint64_t *c), (a, b, c))

/* X(table, slot, what waits for the same work, parameters, arguments) */
#define LOOKS(X)                                                                                   \
    X(, stream_synchronize, stream_synchronize, (void *a), (a))                                    \
    X(, stream_query, stream_synchronize, (void *a, bool *b), (a, b))                              \
    X(, event_synchronize, event_synchronize, (void *a), (a))                                      \
    X(, event_query, event_synchronize, (void *a, bool *b), (a, b))

#define ENDS(X)                                                                                    \
    X(, context_close, , (void *a), (a))                                                           \
    X(, memory_release, , (void *a, const whi_memory *b), (a, b))                                  \
    X(, stream_destroy, , (void *a), (a))                                                          \
    X(, event_destroy, , (void *a), (a))                                                           \
    X(, module_unload, , (void *a), (a))                                                           \
    X(, graph_destroy, , (void *a), (a))                                                           \
    X(_textures, image_destroy, , (void *a, void *b), (a, b))                                      \
    X(_textures, texture_destroy, , (void *a, uint64_t b), (a, b))                                 \
    X(_textures, surface_destroy, , (void *a, uint64_t b), (a, b))
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_CALL(table, slot, made, parameters, arguments)                                      \
    static wh_status slot parameters                                                               \
    {                                                                                              \
        last_queried = NULL;                                                                       \
        WHI_TRY(failure_of_call());                                                                \
        WHI_TRY(real##table->slot arguments);                                                      \
        objects += made;                                                                           \
        return WH_OK;                                                                              \
    }

/* A device that is lost runs no more work. This one cannot stop, so it finishes first. */
#define DEFINE_LOOK(table, slot, wait, parameters, arguments)                                      \
    static wh_status slot parameters                                                               \
    {                                                                                              \
        wh_status status = is_repeated(#slot, a) ? WH_OK : failure_of_call();                      \
        if (status == WH_ERROR_SYSTEM)                                                             \
            WHI_TRY(real->wait(a));                                                                \
        return status == WH_OK ? real->slot arguments : status;                                    \
    }

#define DEFINE_END(table, slot, unused, parameters, arguments)                                     \
    static void slot parameters                                                                    \
    {                                                                                              \
        real##table->slot arguments;                                                               \
        objects--;                                                                                 \
    }

#define INSTALL(table, slot, ...) wrapped##table.slot = real##table->slot ? slot : NULL;
/* NOLINTEND(bugprone-macro-parentheses) */

CALLS(DEFINE_CALL)
LOOKS(DEFINE_LOOK)
ENDS(DEFINE_END)

/* The CUDA driver's calls take only integers and pointers, and ignore any too many. */
typedef uintptr_t word;
typedef CUresult driver_call(word, word, word, word, word, word, word, word, word, word, word);
static whi_cuda_driver real_driver;

#define DEFINE_DRIVER_CALL(member, symbol, parameters)                                             \
    static CUresult driver_##member(word a, word b, word c, word d, word e, word f, word g,        \
                                    word h, word i, word j, word k)                                \
    {                                                                                              \
        driver_call *call = (driver_call *)(void (*)(void))real_driver.member;                     \
        return failure_of_driver() ? CUDA_ERROR_OUT_OF_MEMORY                                      \
                                   : call(a, b, c, d, e, f, g, h, i, j, k);                        \
    }
WHI_CUDA_FUNCTIONS(DEFINE_DRIVER_CALL)

static bool can_fail(const char *symbol)
{
    static const char *const sure[] = {"Destroy",  "Free",    "Release",    "Unload", "Unregister",
                                       "GetError", "Current", "EndCapture", "Ipc",    "Query"};
    for (size_t i = 0; i < WHI_COUNT(sure); i++)
        if (strstr(symbol, sure[i]))
            return false;
    return true;
}

static void wrap_cuda_driver(void)
{
#define INSTALL_DRIVER_CALL(member, symbol, parameters)                                            \
    whi_cu.member = can_fail(#symbol) ? (__typeof__(whi_cu.member))(void (*)(void))driver_##member \
                                      : whi_cu.member;
    real_driver = whi_cu;
    WHI_CUDA_FUNCTIONS(INSTALL_DRIVER_CALL)
}

void wrap_backend(wh_device *device)
{
    real = device->backend;
    real_textures = real->textures;
    wrapped = *real;
    wrapped_textures = *real_textures;
    wrapped.textures = &wrapped_textures;
    CALLS(INSTALL)
    LOOKS(INSTALL)
    ENDS(INSTALL)
    device->backend = &wrapped;
    if (device->info.backend == WH_BACKEND_CUDA)
        wrap_cuda_driver();
}
