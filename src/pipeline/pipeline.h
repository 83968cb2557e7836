#ifndef WHI_PIPELINE_PIPELINE_H
#define WHI_PIPELINE_PIPELINE_H

#include "pipeline/plan.h"

#include <stdatomic.h>

struct wh_pipeline {
    atomic_uint references;
    atomic_bool is_running;
    wh_pipeline_options options;
    wh_stream *compute, *copies[WHI_WAYS];
    wh_event *uploaded, *computed;
    wh_event *landed[WHI_MOST_DEPTH]; /* the device is done with the chunk in each berth */
    whi_plan plan;                    /* the latest, with its buffers */
};

/* Runs the job that `pipeline->plan` was made for. `*done` is as for wh_pipeline_run. */
WH_MUST_USE wh_status whi_pipeline_flow(wh_pipeline *pipeline, const wh_pipeline_job *job,
                                        uint64_t *done);

#endif
