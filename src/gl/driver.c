/* Finds the program's OpenGL. Nothing is loaded here: if the program has not loaded a library, no
 * context of that library can be current. */
#include "gl/driver.h"

#include "base/library.h"
#include "base/util.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { ERROR_KINDS = 8 };

typedef void (*any_function)(void);

typedef struct window_system {
    const char *library, *context_name, *display_name, *lookup_name;
    bool is_egl;
    atomic_bool is_bound;
    void *(*context)(void);
    void *(*display)(void);
    any_function (*look_up)(const char *name);
    whi_gl_driver driver;
} window_system;

#define GLX_NAMES "glXGetCurrentContext", "glXGetCurrentDisplay", "glXGetProcAddressARB"
static window_system systems[] = {
    {"libEGL.so.1", "eglGetCurrentContext", "eglGetCurrentDisplay", "eglGetProcAddress", true},
    {"libGLX.so.0", GLX_NAMES},
    {"libGL.so.1", GLX_NAMES}};

static bool bind_library(window_system *system)
{
    const whi_symbol symbols[] = {{system->context_name, offsetof(window_system, context)},
                                  {system->display_name, offsetof(window_system, display)},
                                  {system->lookup_name, offsetof(window_system, look_up)}};
    void *library = dlopen(system->library, RTLD_LAZY | RTLD_NOLOAD);
    if (!library ||
        whi_library_bind(library, system->library, symbols, WHI_COUNT(symbols), system) != WH_OK)
        return false;
#define LOOK_UP(member, symbol, result, parameters)                                                \
    system->driver.member = (__typeof__(system->driver.member))system->look_up(#symbol);
    WHI_GL_FUNCTIONS(LOOK_UP)
    return true;
}

static window_system *find_current(void)
{
    for (size_t i = 0; i < WHI_COUNT(systems); i++)
        if (systems[i].is_bound && systems[i].context())
            return &systems[i];
    return NULL;
}

static wh_status current(wh_gl_context *context, const whi_gl_driver **driver)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const window_system *system = find_current();
    if (!system) {
        pthread_mutex_lock(&lock);
        for (size_t i = 0; i < WHI_COUNT(systems); i++)
            systems[i].is_bound = systems[i].is_bound || bind_library(&systems[i]);
        pthread_mutex_unlock(&lock);
        system = find_current();
    }
    if (!system)
        return whi_fail(WH_ERROR_STATE, "this thread has no current OpenGL context: create one "
                                        "through EGL or GLX, and make it current first");
    *context = (wh_gl_context){system->context(), system->display(), system->is_egl};
    *driver = &system->driver;
    return WH_OK;
}

wh_status wh_gl_current_context(wh_gl_context *context)
{
    WHI_REQUIRE(context);
    const whi_gl_driver *driver = NULL;
    return current(context, &driver);
}

/* OpenGL ES puts its name before the number. */
static int read_version(const char *text)
{
    bool is_desktop = text && strlen(text) >= 3 && isdigit((unsigned char)text[0]);
    return is_desktop ? 10 * (text[0] - '0') + text[2] - '0' : 0;
}

wh_status whi_gl_enter(whi_gl_visit *visit)
{
    WHI_TRY(current(&visit->context, &visit->gl));
    const char *version = visit->gl->string ? (const char *)visit->gl->string(GL_VERSION) : NULL;
    visit->version = read_version(version);
    if (visit->version < 32)
        return whi_fail(WH_ERROR_UNSUPPORTED,
                        "sharing needs desktop OpenGL 3.2 or later, and the context has %s",
                        version ? version : "no version");
    /* OpenGL may keep a flag for each kind of error, and none must be taken for Wherry's. */
    visit->programs_error = visit->gl->error();
    for (int kind = 1; visit->programs_error && kind < ERROR_KINDS; kind++)
        visit->gl->error();
    return WH_OK;
}

/* An error can only be read by clearing it, and only be put back by making the same mistake. */
void whi_gl_leave(const whi_gl_visit *visit)
{
    const whi_gl_driver *gl = visit->gl;
    if (visit->programs_error == GL_INVALID_ENUM) {
        gl->pixel_store(0, 0);
    } else if (visit->programs_error == GL_INVALID_VALUE) {
        gl->pixel_store(GL_PACK_ALIGNMENT, 0);
    } else if (visit->programs_error) {
        GLint bound = whi_gl_integer(visit, GL_COPY_READ_BUFFER);
        gl->buffer_bind(GL_COPY_READ_BUFFER, 0);
        gl->buffer_parameter(GL_COPY_READ_BUFFER, GL_BUFFER_SIZE, &(int64_t){0});
        gl->buffer_bind(GL_COPY_READ_BUFFER, (GLuint)bound);
    }
}

wh_status whi_gl_check(const whi_gl_visit *visit, const char *action)
{
    GLenum error = visit->gl->error();
    if (error == GL_OUT_OF_MEMORY)
        return whi_fail(WH_ERROR_MEMORY, "OpenGL cannot %s: it is out of memory", action);
    return error ? whi_fail(WH_ERROR_SYSTEM, "OpenGL cannot %s: error %#x", action, error) : WH_OK;
}
