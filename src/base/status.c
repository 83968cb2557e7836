#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wherry/status.h>

static const char lost_message[] = "out of host memory while describing an error";

static _Thread_local const char *last_message = "";
static _Thread_local int last_native_code;

/* Owns each thread's message, so that it is freed when the thread ends. */
static pthread_key_t message_owner;
static bool have_message_owner;

__attribute__((constructor)) static void create_message_owner(void)
{
    have_message_owner = pthread_key_create(&message_owner, free) == 0;
}

void wh_error_set(const char *text, int native_code)
{
    char *message = text ? strdup(text) : NULL;
    if (have_message_owner) {
        void *previous = pthread_getspecific(message_owner);
        if (pthread_setspecific(message_owner, message) == 0)
            free(previous);
    }
    last_message = message ? message : lost_message;
    last_native_code = native_code;
}

const char *wh_error_message(void)
{
    return last_message;
}

int wh_error_native_code(void)
{
    return last_native_code;
}

#define STATUS_ROW(name, text) {#name, text},
static const struct {
    const char *name, *text;
} statuses[] = {WH_STATUS_LIST(STATUS_ROW)};

static bool is_status(wh_status status)
{
    return (size_t)status < sizeof statuses / sizeof *statuses;
}

const char *wh_status_name(wh_status status)
{
    return is_status(status) ? statuses[status].name : "unknown status";
}

const char *wh_status_text(wh_status status)
{
    return is_status(status) ? statuses[status].text : "unknown status";
}

const char *wh_version(void)
{
    return WH_VERSION;
}
