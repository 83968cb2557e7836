#include "observe/trace/output.h"

#include "base/embedded.h"
#include "base/hash.h"
#include "base/util.h"
#include "observe/trace/report.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* What is in page/, in order of name. */
extern const whi_embedded_file whi_page_files[];

static uint64_t calendar_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Forked children inherit both, and so are of one run. */
static uint64_t loaded_at;
static pid_t loader;

__attribute__((constructor)) static void note_load(void)
{
    loaded_at = calendar_now();
    loader = getpid();
}

static int find_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "MV2_COMM_WORLD_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < WHI_COUNT(names); i++)
        if (whi_setting(names[i]))
            return (int)strtol(whi_setting(names[i]), NULL, 10);
    return -1;
}

/* The number of the parent's run, or of the launcher's job, or a new one. */
static uint64_t find_run(void)
{
    static const char *const job_names[] = {"PMIX_NAMESPACE", "PMI_KVSNAME", "SLURM_STEP_ID"};
    static const char *const details[] = {"OMPI_MCA_orte_precondition_transports", "SLURM_JOB_ID",
                                          "PMIX_SERVER_TMPDIR"};
    const char *inherited = whi_setting("WHERRY_TRACE_RUN");
    if (inherited)
        return strtoull(inherited, NULL, 16);
    whi_text job = {0};
    for (size_t i = 0; i < WHI_COUNT(job_names); i++)
        if (whi_setting(job_names[i]))
            whi_text_printf(&job, "%s\n", whi_setting(job_names[i]));
    for (size_t i = 0; job.size && i < WHI_COUNT(details); i++)
        if (whi_setting(details[i]))
            whi_text_printf(&job, "%s\n", whi_setting(details[i]));
    uint64_t run = job.size ? whi_hash(job.data, job.size, 0)
                            : whi_hash(&loaded_at, sizeof loaded_at, (uint64_t)loader);
    whi_text_free(&job);
    return run;
}

/* The file's last bytes, which are always as long. Times are the calendar's nanoseconds. */
typedef struct ending {
    uint64_t run, began, written, processes;
} ending;

#define ENDING_FORMAT                                                                              \
    "\n],\"otherData\":{\"run\":\"%016" PRIx64 "\",\"began\":\"%020" PRIu64                        \
    "\",\"written\":\"%020" PRIu64 "\",\"processes\":\"%010" PRIu64 "\"}}\n"

typedef struct open_file {
    const whi_trace_output *output;
    int file;
    bool is_page, is_sink;
    ending ending;
    uint64_t at; /* where the ending goes */
} open_file;

static wh_status refuse(const open_file *self, const char *reason)
{
    return whi_fail(WH_ERROR_SYSTEM, "cannot write the trace to %s: %s", self->output->path.text,
                    reason);
}

static wh_status flush(void *sink, whi_text *text)
{
    open_file *self = sink;
    WHI_TRY(whi_text_check(text));
    for (size_t done = 0; done < text->size;) {
        ssize_t size = pwrite(self->file, text->data + done, text->size - done, (off_t)self->at);
        if (size < 0 && errno != EINTR)
            return refuse(self, strerror(errno));
        done += size > 0 ? (size_t)size : 0;
        self->at += size > 0 ? (size_t)size : 0;
    }
    whi_text_truncate(text, 0);
    return WH_OK;
}

static wh_status flush_and_free(open_file *self, whi_text *text)
{
    wh_status status = flush(self, text);
    whi_text_free(text);
    return status;
}

static void format_ending(const open_file *self, whi_text *text)
{
    const ending *end = &self->ending;
    whi_text_printf(text, ENDING_FORMAT "%s", end->run, end->began, end->written, end->processes,
                    self->is_page ? "</script>\n" : "");
}

static wh_status write_ending(open_file *self)
{
    whi_text text = {0};
    self->ending.written = calendar_now();
    format_ending(self, &text);
    uint64_t start = self->at;
    WHI_TRY(flush_and_free(self, &text));
    if (!self->is_sink && ftruncate(self->file, (off_t)self->at) != 0)
        return refuse(self, strerror(errno));
    self->at = start;
    return WH_OK;
}

static bool read_ending(open_file *self, uint64_t file_size)
{
    whi_text text = {0};
    format_ending(self, &text);
    ending *end = &self->ending;
    self->at = file_size - text.size;
    bool is_read = !text.failed && file_size >= text.size &&
                   pread(self->file, text.data, text.size, (off_t)self->at) == (ssize_t)text.size &&
                   /* NOLINTNEXTLINE(cert-err34-c) */
                   sscanf(text.data, ENDING_FORMAT, &end->run, &end->began, &end->written,
                          &end->processes) == 4;
    whi_text_free(&text);
    return is_read;
}

static wh_status start_afresh(open_file *self)
{
    whi_text text = {0};
    if (self->is_page)
        whi_text_printf(&text,
                        "%s<script>\n%s</script>\n<script id=\"trace\" type=\"application/json\">",
                        whi_page_files[0].text, whi_page_files[1].text);
    whi_text_add(&text, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n");
    self->ending = (ending){self->output->run, calendar_now()};
    self->at = 0;
    WHI_TRY(flush_and_free(self, &text));
    return write_ending(self);
}

static bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

/* A file that was written since this program started is in use, whatever its run. */
static wh_status claim(open_file *self)
{
    const char *path = self->output->path.text;
    self->is_page = has_suffix(path, ".html") || has_suffix(path, ".htm");
    self->is_sink = strcmp(path, "/dev/null") == 0;
    self->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (self->file < 0)
        return refuse(self, strerror(errno));
    if (!self->is_sink && TEMP_FAILURE_RETRY(flock(self->file, LOCK_EX)) != 0 &&
        self->output->rank >= 0)
        return refuse(self, "its file system has no locks, which ranks need to share it");
    struct stat status;
    if (fstat(self->file, &status) != 0)
        return refuse(self, strerror(errno));
    if (!S_ISREG(status.st_mode) && !self->is_sink)
        return refuse(self, "it is not a regular file");
    bool is_ours = read_ending(self, (uint64_t)status.st_size) &&
                   (self->ending.run == self->output->run || self->ending.written > loaded_at);
    return is_ours ? WH_OK : start_afresh(self);
}

static wh_status close_file(const open_file *self, wh_status status)
{
    /* A child that was forked meanwhile shares the lock, which closing would leave held. */
    if (self->file >= 0)
        flock(self->file, LOCK_UN);
    if (self->file >= 0 && close(self->file) != 0 && status == WH_OK)
        return refuse(self, strerror(errno));
    return status;
}

wh_status whi_trace_output_open(const char *path, whi_trace_output *output)
{
    *output = (whi_trace_output){.run = find_run(), .rank = find_rank()};
    whi_path here;
    bool is_relative = *path != '/' && getcwd(here.text, sizeof here.text);
    WHI_TRY(whi_path_set(&output->path, "%s%s%s", is_relative ? here.text : "",
                         is_relative ? "/" : "", path));
    open_file self = {output};
    WHI_TRY(close_file(&self, claim(&self)));

    char run[17];
    snprintf(run, sizeof run, "%016" PRIx64, output->run);
    if (setenv("WHERRY_TRACE_RUN", run, false) != 0 ||
        (is_relative && setenv("WHERRY_TRACE", output->path.text, true) != 0))
        return whi_out_of_memory();
    return WH_OK;
}

static wh_status add(open_file *self, const whi_trace *trace, const char *summary)
{
    WHI_TRY(claim(self));
    /* No event may come before the file's zero, even if another machine's clock is ahead. */
    uint64_t began = calendar_now() - (whi_now() - trace->began);
    uint64_t offset = whi_max(began, self->ending.began) - self->ending.began;
    whi_trace_part part = {(unsigned)self->ending.processes + 1,
                           self->output->rank,
                           (int64_t)(offset - trace->began),
                           summary,
                           flush,
                           self};
    uint64_t start = self->at;
    whi_text comma = {0};
    whi_text_add(&comma, self->ending.processes++ ? ",\n" : "");
    wh_status status = flush_and_free(self, &comma);
    if (status == WH_OK)
        status = whi_trace_write_events(trace, &part);
    if (status == WH_OK)
        status = write_ending(self);
    if (status == WH_OK)
        return WH_OK;
    self->at = start;
    self->ending.processes--;
    WHI_TRY(write_ending(self));
    return status;
}

wh_status whi_trace_output_add(const whi_trace_output *output, const whi_trace *trace,
                               const char *summary)
{
    open_file self = {output};
    return close_file(&self, add(&self, trace, summary));
}
