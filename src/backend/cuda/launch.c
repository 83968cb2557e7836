#include "backend/cuda/cuda.h"

#include "backend/recent.h"
#include "base/words.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct cuda_graph {
    whi_cuda_object self;
    char name[WHI_RECENT_NAME_BYTES];
} cuda_graph;

static inline void note_launch(const whi_cuda_object *stream, const char *name)
{
    if (!stream->captured)
        whi_recent_note(&whi_recent_on_cuda, name);
    else if (stream->captured->count < WHI_RECENT_COUNT &&
             !whi_words_contain(stream->captured, name))
        whi_words_add(stream->captured, name);
}

wh_status whi_cuda_launch(void *stream, const whi_launch *launch)
{
    /* The driver takes a list of pointers a little faster than one block, but needs the block where
     * the parameters are not known. */
    enum { MOST_LISTED = 64 };
    void *list[MOST_LISTED];
    int count = launch->info->param_count;
    bool is_listed = count >= 0 && count <= MOST_LISTED;
    for (int i = 0; is_listed && i < count; i++)
        list[i] = (char *)launch->args + launch->info->params[i].offset;
    size_t size = launch->args_size;
    void *whole[] = {(void *)CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, (void *)launch->args,
                     (void *)CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &size, NULL};

    wh_dim3 grid = launch->grid, block = launch->block;
    WHI_TRY(WHI_CUDA_DO(whi_cuda_context_of(stream), "launch",
                        whi_cu.launch(whi_cuda_handle(launch->kernel), grid.x, grid.y, grid.z,
                                      block.x, block.y, block.z, launch->shared_bytes,
                                      whi_cuda_handle(stream), size && is_listed ? list : NULL,
                                      size && !is_listed ? whole : NULL)));
    note_launch(stream, launch->info->name);
    return WH_OK;
}

wh_status whi_cuda_kernel_occupancy(void *kernel, uint32_t block_threads, uint32_t shared_bytes,
                                    uint32_t *blocks)
{
    int count = 0;
    WHI_TRY(WHI_CUDA_DO(
        whi_cuda_context_of(kernel), "work out the occupancy",
        whi_cu.occupancy(&count, whi_cuda_handle(kernel), (int)block_threads, shared_bytes)));
    *blocks = (uint32_t)count;
    return WH_OK;
}

static const char building[] = "build the graph";

/* The driver refuses a wait for the whole context while any stream captures, and spoils the
 * capture. A lock round the wait would hold captures up, so both sides try again instead. */
static pthread_mutex_t capture_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t captures_ended;

uint64_t whi_cuda_await_captures(void)
{
    pthread_mutex_lock(&capture_lock);
    uint64_t count = captures_ended;
    pthread_mutex_unlock(&capture_lock);
    return count;
}

static wh_status try_capture(void *stream, whi_issue issue, void *data, CUgraph *graph)
{
    CUcontext context = whi_cuda_context_of(stream);
    CUstream handle = whi_cuda_handle(stream);
    WHI_TRY(WHI_CUDA_DO(context, building,
                        whi_cu.capture_begin(handle, CU_STREAM_CAPTURE_MODE_RELAXED)));
    wh_status status = issue(data, stream);
    CUresult ended = WHI_CUDA_IN(context, whi_cu.capture_end(handle, graph));
    return status == WH_OK ? whi_cuda_check(ended, building) : status;
}

static wh_status capture(void *stream, whi_issue issue, void *data, CUgraphExec *executable)
{
    enum { MOST_ATTEMPTS = 64 };
    CUgraph graph = NULL;
    wh_status status = WH_OK;
    pthread_mutex_lock(&capture_lock);
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        status = try_capture(stream, issue, data, &graph);
        if (status == WH_OK || wh_error_native_code() != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
            break;
    }
    captures_ended++;
    pthread_mutex_unlock(&capture_lock);

    CUcontext context = whi_cuda_context_of(stream);
    if (status == WH_OK)
        status = WHI_CUDA_DO(context, building, whi_cu.graph_instantiate(executable, graph, 0));
    if (graph)
        WHI_CUDA_IN(context, whi_cu.graph_destroy(graph));
    return status;
}

static void name_after(cuda_graph *graph, const whi_words *kernels)
{
    whi_text list = {0};
    for (size_t i = 0; i < kernels->count; i++)
        whi_text_printf(&list, "%s%s", i ? " + " : " of ", kernels->at[i]);
    (void)snprintf(graph->name, sizeof graph->name, "a graph%s", whi_text_string(&list));
    whi_text_free(&list);
}

/* The driver captures on a private stream, so its rules for captures never bind the program's. */
wh_status whi_cuda_graph_create(void *context, whi_issue issue, void *data, void **graph)
{
    cuda_graph *made = calloc(1, sizeof *made);
    if (!made)
        return whi_out_of_memory();
    void *stream = NULL;
    wh_status status = whi_cuda_stream_create(context, 0, 0, &stream);
    if (status == WH_OK) {
        CUgraphExec executable = NULL;
        whi_words kernels = {0};
        ((whi_cuda_object *)stream)->captured = &kernels;
        status = capture(stream, issue, data, &executable);
        made->self = (whi_cuda_object){whi_cuda_context_of(context), executable};
        name_after(made, &kernels);
        whi_words_free(&kernels);
        whi_cuda_stream_destroy(stream);
    }
    return whi_cuda_object_finish(&made->self, status, graph);
}

void whi_cuda_graph_destroy(void *graph)
{
    WHI_CUDA_IN(whi_cuda_context_of(graph), whi_cu.graph_exec_destroy(whi_cuda_handle(graph)));
    whi_recent_let_go(((cuda_graph *)graph)->name);
    free(graph);
}

wh_status whi_cuda_graph_launch(void *graph, void *stream)
{
    WHI_TRY(WHI_CUDA_DO(whi_cuda_context_of(stream), "launch the graph",
                        whi_cu.graph_launch(whi_cuda_handle(graph), whi_cuda_handle(stream))));
    whi_recent_note(&whi_recent_on_cuda, ((const cuda_graph *)graph)->name);
    return WH_OK;
}
