#include "observe/site.h"

#include "base/lines.h"
#include "base/scan.h"

#include <wherry/native.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOT_BITS = 16, SLOTS = 1 << SLOT_BITS };
_Static_assert(SLOTS > (int)WHI_MOST_SITES, "a search ends at an empty slot");

typedef struct record {
    const void *place; /* a binding's file name, or a return address */
    uint32_t line;     /* 0 for a return address, which has the next three */
    bool is_wherry;
    char *object;
    uint64_t offset;
    char *text;
} record;

/* Lookups take no lock: a record is complete before a slot names it. */
static record records[WHI_MOST_SITES];
static _Atomic whi_site slots[SLOTS];
static whi_site last_site;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static wh_source (*source_hook)(bool may_block);

void wh_set_source_hook(wh_source (*hook)(bool may_block))
{
    source_hook = hook;
}

static whi_site find(const void *place, uint32_t line, size_t *slot)
{
    *slot = ((uintptr_t)place + ((uint64_t)line << 24)) * 0x9E3779B97F4A7C15 >> (64 - SLOT_BITS);
    for (;; *slot = (*slot + 1) % SLOTS) {
        whi_site site = atomic_load_explicit(&slots[*slot], memory_order_acquire);
        if (!site || (records[site].place == place && records[site].line == line))
            return site;
    }
}

/* Now, since a library may be closed before its lines are printed. */
static void locate(record *self)
{
    Dl_info info;
    struct link_map *map = NULL;
    if (!dladdr1(self->place, &info, (void **)&map, RTLD_DL_LINKMAP) || !map)
        return;
    self->is_wherry = whi_starts_with(whi_base_name(map->l_name), "libwherry");
    self->object = realpath(*map->l_name ? map->l_name : "/proc/self/exe", NULL);
    self->offset = (uintptr_t)self->place - map->l_addr;
}

__attribute__((cold)) static whi_site add(record fresh)
{
    if (!fresh.line)
        locate(&fresh);
    pthread_mutex_lock(&lock);
    size_t slot;
    whi_site site = find(fresh.place, fresh.line, &slot);
    if (!site && last_site + 1 < WHI_MOST_SITES) {
        records[site = ++last_site] = fresh;
        atomic_store_explicit(&slots[slot], site, memory_order_release);
    } else {
        free(fresh.object);
    }
    pthread_mutex_unlock(&lock);
    return site;
}

static whi_site intern(const void *place, uint32_t line)
{
    size_t slot;
    whi_site site = find(place, line, &slot);
    return site ? site : add((record){place, line});
}

typedef struct frame {
    const struct frame *caller;
    const void *return_address;
} frame;

/* Wherry's libraries are built with frame pointers, and the walk reads no frame but theirs. An
 * unwinder would take longer than a launch. */
__attribute__((noinline, no_sanitize("address", "thread"))) static whi_site first_outside(void)
{
    for (const frame *each = __builtin_frame_address(0);; each = each->caller) {
        whi_site site = intern(each->return_address, 0);
        if (!records[site].is_wherry)
            return site;
    }
}

static whi_site scripted_site(bool may_block)
{
    wh_source source = source_hook(may_block);
    return source.file && source.line ? intern(source.file, source.line) : WHI_NO_SITE;
}

whi_site whi_site_here(void)
{
    return source_hook ? scripted_site(false) : first_outside();
}

static bool is_runtimes(const record *self)
{
    return self->is_wherry || !self->object ||
           whi_starts_with(whi_base_name(self->object), "libc.so");
}

whi_site whi_site_of_access(const void *instruction)
{
    if (source_hook)
        return scripted_site(true);
    void *frames[32];
    for (int i = 0, count = backtrace(frames, sizeof frames / sizeof *frames); i < count; i++) {
        /* A site is the address after its instruction's first byte. */
        whi_site site = intern((char *)frames[i] + (frames[i] == instruction), 0);
        if (!is_runtimes(&records[site]))
            return site;
    }
    return WHI_NO_SITE;
}

bool whi_sites_are_scripted(void)
{
    return source_hook;
}

static void add_line(whi_text *text, const char *file, uint32_t line)
{
    whi_path here;
    size_t length = getcwd(here.text, sizeof here.text) ? strlen(here.text) : 0;
    bool is_below = length && strncmp(file, here.text, length) == 0 && file[length] == '/';
    whi_text_printf(text, "%s:%" PRIu32, is_below ? file + length + 1 : file, line);
}

static bool is_users_file(const char *file)
{
    return !strstr(file, "include/wherry/");
}

static void add_call(whi_text *text, const record *self)
{
    int file = open(self->object, O_RDONLY | O_CLOEXEC);
    struct stat status;
    size_t size = file >= 0 && fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    void *image = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
    whi_elf elf;
    whi_source_line found;
    whi_elf_symbol function;
    bool is_open =
        image != MAP_FAILED && whi_is_elf(image, size) && whi_elf_open(image, size, &elf) == WH_OK;
    if (is_open && whi_line_at(&elf, self->offset - 1, is_users_file, &found))
        add_line(text, found.file.text, found.line);
    else if (is_open && whi_function_at(&elf, self->offset - 1, &function))
        whi_text_printf(text, "%s+0x%" PRIx64 " in %s", function.name,
                        self->offset - function.value, whi_base_name(self->object));
    else
        whi_text_printf(text, "%s+0x%" PRIx64, whi_base_name(self->object), self->offset);
    if (image != MAP_FAILED)
        munmap(image, size);
    if (file >= 0)
        close(file);
}

const char *whi_site_text(whi_site site)
{
    record *self = &records[site];
    whi_text text = {0};
    pthread_mutex_lock(&lock);
    if (!self->text && self->line)
        add_line(&text, self->place, self->line);
    else if (!self->text && self->object)
        add_call(&text, self);
    if (text.data)
        self->text = text.data;
    const char *result = self->text ? self->text : "an unknown line";
    pthread_mutex_unlock(&lock);
    return result;
}
