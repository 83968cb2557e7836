#include "backend/cpu/exec/locals.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define LOCATOR "__tls_get_addr"

/* From the ELF ABI. It takes a module's number and an offset. */
void *locate_by_loader(const size_t where[2]) __asm__(LOCATOR);

/* Not a thread-local variable, which would be found through the loader in its turn. */
static pthread_key_t entered;
static int key_error;

static void create_key(void)
{
    key_error = pthread_key_create(&entered, NULL);
}

static void *locate(const size_t where[2])
{
    const whi_locals *locals = pthread_getspecific(entered);
    return locals && locals->module == where[0] ? locals->start + where[1]
                                                : locate_by_loader(where);
}

static whi_function *stand_in_for(const char *name)
{
    return strcmp(name, LOCATOR) == 0 ? (whi_function *)locate : NULL;
}

wh_status whi_locals_open(void *library, size_t *module)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (key_error)
        return whi_fail(WH_ERROR_SYSTEM, "cannot load a module: no key for threads' data: %s",
                        strerror(key_error));
    if (dlinfo(library, RTLD_DI_TLS_MODID, module) != 0)
        return whi_fail(WH_ERROR_SYSTEM, "cannot load a module: %s", dlerror());
    return WH_OK;
}

void whi_locals_use_stand_in(const whi_elf *library, uintptr_t base)
{
    whi_elf_redirect(library, base, stand_in_for);
}

wh_status whi_locals_enter(size_t module, whi_locals *locals)
{
    *locals = (whi_locals){module, module ? locate_by_loader((size_t[]){module, 0}) : NULL};
    return pthread_setspecific(entered, locals) == 0 ? WH_OK : whi_out_of_memory();
}

void whi_locals_leave(void)
{
    pthread_setspecific(entered, NULL);
}
