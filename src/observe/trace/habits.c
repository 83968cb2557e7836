#include "observe/trace/habits.h"

#include "backend/compiler.h"
#include "base/hash.h"
#include "base/util.h"
#include "core/buffer.h"
#include "core/submit.h"
#include "observe/trace/overlap.h"

#include <string.h>

/* A longer time between two calls is the program's own work. */
static const uint64_t short_gap = 100000;
static const uint64_t least_streak = 3;
static const uint64_t most_tiny_bytes = 4 * WHI_KIB;

static whi_sighting *sight(whi_habits *habits, uint64_t key)
{
    whi_sighting *sighting = &habits->sightings[key % WHI_COUNT(habits->sightings)];
    if (sighting->key != key)
        *sighting = (whi_sighting){key};
    sighting->count++;
    return sighting;
}

static uint64_t hash_samples(const char *bytes, uint64_t size, uint64_t seed)
{
    uint64_t samples[16], step = (size - sizeof *samples) / (WHI_COUNT(samples) - 1);
    for (size_t i = 0; i < WHI_COUNT(samples); i++)
        memcpy(&samples[i], bytes + i * step, sizeof *samples);
    return whi_hash(samples, sizeof samples, seed + size);
}

/* Samples only raise the suspicion. Two whole uploads of each line are read to settle it. */
static void note_upload(whi_habits *habits, whi_series *series, const whi_copy *copy)
{
    enum { FIRST_READ = 3 };
    if (series->sameness == WHI_DISPROVEN)
        return;
    const char *bytes = (const char *)(uintptr_t)copy->from.address;
    whi_sighting *sighting = sight(habits, hash_samples(bytes, copy->width, series->key));
    if (series->sameness == WHI_UNPROVEN && sighting->count == FIRST_READ)
        sighting->whole_hash = whi_hash(bytes, copy->width, 0);
    if (series->sameness == WHI_UNPROVEN && sighting->count == FIRST_READ + 1)
        series->sameness =
            sighting->whole_hash == whi_hash(bytes, copy->width, 0) ? WHI_PROVEN : WHI_DISPROVEN;
    if (sighting->count > 1) {
        series->totals.repeats++;
        series->totals.repeat_bytes += copy->width;
    }
}

static void note_copy(whi_habits *habits, whi_series *series, const whi_copy *copy, uint64_t time)
{
    whi_totals *totals = &series->totals;
    uint64_t bytes = whi_copy_bytes(copy);
    if (bytes <= most_tiny_bytes && time < short_gap) {
        totals->tiny++;
        totals->tiny_bytes += bytes;
        totals->tiny_time += time;
    }
    bool from_ordinary = copy->from.space == WHI_SPACE_ORDINARY;
    if (bytes >= WHI_BULKY_BYTES && (from_ordinary || copy->to.space == WHI_SPACE_ORDINARY)) {
        totals->ordinary++;
        totals->ordinary_bytes += bytes;
    }
    /* Pinned memory may have yet to be written by queued work. */
    if (from_ordinary && series->kind == WHI_WORK_UPLOAD && bytes == copy->width &&
        bytes > most_tiny_bytes)
        note_upload(habits, series, copy);
}

/* Whether the host may have to wait before it can read or reuse some memory of its own. */
static bool concerns_host(const whi_op *op)
{
    if (op->kind == WHI_OP_COPY || op->kind == WHI_OP_STAGED_COPY)
        return op->writes_host || op->as.copy.native.from.space == WHI_SPACE_PINNED ||
               whi_open_host_buffers;
    return op->kind > WHI_OP_FILL || op->writes_host || whi_open_host_buffers;
}

void whi_habits_operation(whi_habits *habits, whi_routine *routine, whi_series *series,
                          const void *stream, const whi_op *op, whi_interval call)
{
    if (whi_work_is_copy(series->kind))
        note_copy(habits, series, &op->as.copy.native, call.end - call.start);
    if (series->kind == WHI_WORK_KERNEL && routine->streak >= least_streak &&
        call.start - routine->queued_at < short_gap) {
        series->totals.rapid++;
        series->totals.rapid_time += call.end - routine->queued_at;
    }
    /* A wait on the line of an operation is a part of that call. */
    whi_series *wait = routine->doubtful_wait;
    if (wait && stream == routine->stream && wait->site != series->site &&
        series->kind != WHI_WORK_DOWNLOAD && call.start - routine->wait.end < short_gap) {
        wait->totals.repeats++;
        wait->totals.repeat_time += routine->wait.end - routine->wait.start;
    }
    bool blocks = whi_work_is_transfer(series->kind) &&
                  (op->as.copy.native.mode != WH_COPY_QUEUED || !concerns_host(op));
    *routine =
        (whi_routine){stream,
                      series->site,
                      call.end,
                      blocks ? 0 : routine->streak + 1,
                      .has_work = true,
                      .has_reason_to_wait = routine->has_reason_to_wait || concerns_host(op) ||
                                            (routine->has_work && stream != routine->stream)};
}

void whi_habits_event(whi_routine *routine)
{
    routine->streak = 0;
    routine->has_reason_to_wait = true;
}

void whi_habits_wait(whi_routine *routine, whi_series *series, whi_interval call)
{
    bool is_doubtful = series && routine->has_work && !routine->has_reason_to_wait &&
                       series->site != routine->site;
    *routine =
        (whi_routine){routine->stream, .doubtful_wait = is_doubtful ? series : NULL, .wait = call};
}

static uint64_t hash_words(const char *const *words, uint64_t hash)
{
    for (; *words; words++)
        hash = whi_hash(*words, strlen(*words), hash);
    return hash;
}

void whi_habits_compile(whi_habits *habits, whi_series *series, const whi_compile_job *job,
                        whi_interval call)
{
    uint64_t key = hash_words((const char *const[]){job->target, job->source, NULL},
                              (uintptr_t)job->context + series->site);
    key = hash_words(job->options.instances, hash_words(job->options.options, key));
    if (sight(habits, key)->count > 1) {
        series->totals.repeats++;
        series->totals.repeat_time += call.end - call.start;
    }
}
