/* OpenCL lets a program make more objects over a shared one's memory: sub-buffers, images, and its
 * handle adopted again. Each is a buffer of its own here, and is withheld along with the first. */
#include "core/buffer.h"
#include "core/gl.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct alias {
    const wh_gl_object *object;
    const void *handle;
    wh_buffer *buffer;
    struct alias *next;
} alias;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static alias *aliases;
static atomic_bool is_in_use; /* which spares other programs the lock */

static wh_status add(const wh_gl_object *object, const void *handle, wh_buffer *buffer)
{
    alias *added = malloc(sizeof *added);
    if (!added)
        return whi_out_of_memory();
    *added = (alias){object, handle, buffer, aliases};
    aliases = added;
    return WH_OK;
}

wh_status whi_gl_aliases_begin(const wh_gl_object *object, const void *handle)
{
    is_in_use = true;
    pthread_mutex_lock(&lock);
    wh_status status = add(object, handle, object->buffer);
    pthread_mutex_unlock(&lock);
    return status;
}

wh_status whi_gl_alias_note(wh_buffer *buffer, const void *handle, const void *whole)
{
    if (!is_in_use)
        return WH_OK;
    pthread_mutex_lock(&lock);
    const alias *known = aliases;
    while (known && known->handle != handle && known->handle != whole)
        known = known->next;
    wh_status status = known ? add(known->object, handle, buffer) : WH_OK;
    if (known)
        buffer->is_with_gl = known->buffer->is_with_gl;
    pthread_mutex_unlock(&lock);
    return status;
}

void whi_gl_aliases_withhold(const wh_gl_object *object, bool is_withheld)
{
    if (!is_in_use)
        return;
    pthread_mutex_lock(&lock);
    for (const alias *each = aliases; each; each = each->next)
        if (each->object == object)
            each->buffer->is_with_gl = is_withheld;
    pthread_mutex_unlock(&lock);
}

static void forget(const wh_gl_object *object, const wh_buffer *buffer)
{
    if (!is_in_use)
        return;
    pthread_mutex_lock(&lock);
    for (alias **link = &aliases, *each; (each = *link);) {
        if (each->object == object || each->buffer == buffer) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
    pthread_mutex_unlock(&lock);
}

void whi_gl_alias_forget(const wh_buffer *buffer)
{
    forget(NULL, buffer);
}

void whi_gl_aliases_end(const wh_gl_object *object)
{
    forget(object, NULL);
}
