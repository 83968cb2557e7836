/* Lets the checker and the tracer watch the core, which knows neither. Whatever is worth watching
 * is an act, which each observer sees begin and end. With nobody watching, that is one branch. */
#ifndef WHI_CORE_OBSERVER_H
#define WHI_CORE_OBSERVER_H

#include "base/error.h"

#include <wherry/wherry.h>

/* Each comment names the fields of whi_act that are set. */
typedef enum whi_act_kind {
    /* stream, op. The back end takes it between the two calls, after any gate. With `order` it is
     * tied in by the back end's own wait list and gives `event`; otherwise the waits and the record
     * of a wh_order are acts of their own. A graph's replay is one operation. */
    WHI_ACT_OPERATION,
    WHI_ACT_CAPTURE,  /* graph, op: an operation is recorded, under graph.c's lock */
    WHI_ACT_STEP,     /* op: a part of a replay that the core makes itself */
    WHI_ACT_RECORD,   /* stream, event; never in a capture */
    WHI_ACT_WAIT,     /* stream, event; never in a capture */
    WHI_ACT_ALLOCATE, /* context, size, made: allocated or registered */
    WHI_ACT_COMPILE,  /* name, job, was_cached */
    WHI_ACT_LOAD,     /* context, size */

    /* The host waits or, if `done` is set, only asks. */
    WHI_ACT_AWAIT_STREAM,      /* stream, done */
    WHI_ACT_AWAIT_EVENT,       /* event, done */
    WHI_ACT_AWAIT_CONTEXT,     /* context */
    WHI_ACT_AWAIT_HOST_WRITES, /* context */

    /* These take no time, and only `after` is called. */
    WHI_ACT_STREAM_OPEN,    /* stream; a context's default stream too */
    WHI_ACT_STREAM_CLOSE,   /* stream; the default stream's is the end of its context */
    WHI_ACT_STREAM_EXPOSE,  /* stream: another library has its handle */
    WHI_ACT_STREAM_ADOPT,   /* stream: it was made around the caller's own OpenCL queue */
    WHI_ACT_ORDER_ALL,      /* context: all new work will follow all that is queued */
    WHI_ACT_CALLBACK,       /* call: it is about to run, on the back end's thread */
    WHI_ACT_CALLBACK_CLOSE, /* call */
    WHI_ACT_MODULE_SOURCE,  /* module, name: the text that it was compiled from */
    WHI_ACT_MODULE_CLOSE,   /* module */
    WHI_ACT_EVENT_TIMED,    /* event: so the host knows that it has happened */
    WHI_ACT_EVENT_CLOSE,    /* event */
    WHI_ACT_GRAPH_CLOSE,    /* graph */
    WHI_ACT_WRAP,           /* buffer: someone else's memory, or a module's variable */
    WHI_ACT_ADOPT,          /* buffer: what was just wrapped is an allocation of its own */
    WHI_ACT_FREE,           /* buffer: allocated, registered or wrapped */
    WHI_ACT_PITCH,          /* buffer, size, pitch: it is made of rows, with padding */
    WHI_ACT_RETURN,         /* buffer: it was freed, and now goes back to the driver */
    WHI_ACT_REFUSE_RANGE,   /* buffer, address, size, name: a range runs past its buffer */
    WHI_ACT_REFUSE_ADDRESS  /* address, name: there is no live buffer there */
} whi_act_kind;

enum { WHI_MOST_OBSERVERS = 2 };

/* What an observer keeps from the beginning of an act to its end. It starts out zeroed. */
typedef struct whi_memo {
    uint64_t number;
    void *pointer;
} whi_memo;

/* Everything that it points to is borrowed. */
typedef struct whi_act {
    whi_act_kind kind;
    wh_context *context;
    wh_stream *stream;
    wh_event *event;
    wh_buffer *buffer;
    wh_graph *graph;
    wh_module *module;
    struct whi_call *call;
    const struct whi_op *op;
    const struct whi_compile_job *job;
    const wh_order *order;
    const char *name;
    uint64_t address, size, pitch;

    /* The outcome, for `after`. What the pointers lead to is good if the status is WH_OK. */
    wh_status status;
    wh_buffer *const *made;
    const bool *done, *was_cached;

    struct whi_act *outer; /* the act on this thread that it is a part of, if any */
    whi_memo memos[WHI_MOST_OBSERVERS];
} whi_act;

/* The calls come on the acting thread, without the order lock. They may use a back end directly,
 * but must leave the thread's error record alone if the act has failed. */
typedef struct whi_observer {
    /* Reads its setting. Called once, before the first device is listed or source is compiled. */
    wh_status (*start)(bool *watches);
    void (*before)(const whi_act *act, whi_memo *memo);
    void (*after)(const whi_act *act, whi_memo *memo);
    /* As the process ends, perhaps more than once, and even if it does not watch. Other threads
     * may still be acting. */
    void (*finish)(void);
} whi_observer;

/* For a constructor in the observer's own file. */
void whi_observer_offer(const whi_observer *observer);

WH_MUST_USE wh_status whi_observers_start(void);

extern __attribute__((visibility("hidden"))) bool whi_is_observed;

void whi_act_begin(whi_act *act);
wh_status whi_act_end(wh_status status);
void whi_act_announce(whi_act *act);

/* The status of `call`, which is made as the act that the other arguments initialize. */
#define WHI_ACT(call, ...)                                                                         \
    (__builtin_expect(whi_is_observed, false)                                                      \
         ? (whi_act_begin(&(whi_act){__VA_ARGS__}), whi_act_end(call))                             \
         : (call))

#define WHI_ANNOUNCE(...)                                                                          \
    (__builtin_expect(whi_is_observed, false) ? whi_act_announce(&(whi_act){__VA_ARGS__}) : (void)0)

#endif
