/* This file and util.c need only the public API, since wherry_mpi is built with them too. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void whi_error_set(int native_code, const char *format, ...)
{
    char *message = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&message, format, args) < 0)
        message = NULL;
    va_end(args);
    wh_error_set(message, native_code);
    free(message);
}

void whi_error_keep(whi_error *error, wh_status status)
{
    if (status != WH_OK && error->status == WH_OK)
        *error = (whi_error){status, wh_error_native_code(), strdup(wh_error_message())};
}

wh_status whi_error_raise(const whi_error *error)
{
    if (error->status != WH_OK)
        wh_error_set(error->message, error->native_code);
    return error->status;
}

wh_status whi_error_take(whi_error *error)
{
    wh_status status = whi_error_raise(error);
    free(error->message);
    *error = (whi_error){0};
    return status;
}
