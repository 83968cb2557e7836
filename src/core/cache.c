#include "core/cache.h"

#include "base/hash.h"
#include "base/scan.h"
#include "base/util.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEFAULT_MAX_MIB = 512, BLOCK_BYTES = 4096, NAME_DIGITS = 16 };

static const char suffix[] = ".wherry";

/* An entry is this header, the key, the image and the log. */
typedef struct header {
    uint64_t checksum; /* of all that follows it */
    uint64_t key_size, image_size, log_size;
} header;

static wh_status choose_folder(const char *given, whi_path *folder)
{
    const char *named = given && *given ? given : whi_setting("WHERRY_CACHE_DIR");
    const char *caches = whi_setting("XDG_CACHE_HOME"), *home = whi_setting("HOME");
    if (named)
        return whi_path_set(folder, "%s", named);
    if (caches && *caches == '/')
        return whi_path_set(folder, "%s/wherry", caches);
    if (home)
        return whi_path_set(folder, "%s/.cache/wherry", home);
    return whi_fail(WH_ERROR_NOT_FOUND, "there is no home folder");
}

/* Entries are code that will be run, so nobody else may be able to supply them. */
static bool is_usable(const char *folder)
{
    struct stat facts;
    if (stat(folder, &facts) != 0 &&
        (whi_folder_make(folder) != WH_OK || stat(folder, &facts) != 0))
        return false;
    if (!S_ISDIR(facts.st_mode))
        return false;
    if (whi_is_trusted(&facts))
        return true;
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&said))
        (void)fprintf(stderr,
                      "wherry: not caching kernels in %s, because other users can write there. "
                      "Run `chmod go-w` on it, or set WHERRY_CACHE_DIR to a folder of your own.\n",
                      folder);
    return false;
}

wh_status whi_cache_open(const char *folder, whi_cache *cache)
{
    uint64_t max_mib = DEFAULT_MAX_MIB;
    WHI_TRY(whi_setting_number("WHERRY_CACHE_MAX_MIB", 0, WHI_MIB, &max_mib));
    cache->max_bytes = max_mib * WHI_MIB;
    if (!max_mib || choose_folder(folder, &cache->folder) != WH_OK ||
        !is_usable(cache->folder.text))
        cache->folder.text[0] = '\0';
    return WH_OK;
}

static bool entry_path(const whi_cache *cache, const whi_text *key, whi_path *path)
{
    return cache->folder.text[0] &&
           whi_path_set(path, "%s/%0*" PRIx64 "%s", cache->folder.text, NAME_DIGITS,
                        whi_hash(key->data, key->size, 0), suffix) == WH_OK;
}

static uint64_t checksum_of(const whi_text *entry)
{
    return whi_hash(entry->data + sizeof(uint64_t), entry->size - sizeof(uint64_t), 0);
}

static bool unpack(const whi_text *entry, const whi_text *key, whi_text *image, whi_text *log)
{
    header head;
    if (entry->size < sizeof head + key->size)
        return false;
    memcpy(&head, entry->data, sizeof head);
    size_t rest = entry->size - sizeof head - key->size;
    if (head.key_size != key->size || head.image_size > rest ||
        head.log_size != rest - head.image_size || head.checksum != checksum_of(entry) ||
        memcmp(entry->data + sizeof head, whi_text_string(key), key->size) != 0)
        return false;
    const char *payload = entry->data + sizeof head + key->size;
    whi_text_append(image, payload, head.image_size);
    whi_text_append(log, payload + head.image_size, head.log_size);
    return true;
}

bool whi_cache_load(const whi_cache *cache, const whi_text *key, whi_text *image, whi_text *log)
{
    whi_path path;
    whi_text entry = {0};
    /* The folder may once have been open to others, or have been swapped since it was checked. */
    bool is_hit = entry_path(cache, key, &path) &&
                  whi_file_read_trusted(path.text, &entry) == WH_OK &&
                  unpack(&entry, key, image, log);
    whi_text_free(&entry);
    if (is_hit)
        (void)utimensat(AT_FDCWD, path.text, NULL, 0); /* Eviction goes by the last use. */
    return is_hit;
}

typedef struct listing {
    struct timespec used;
    uint64_t blocks;
    char name[NAME_DIGITS + sizeof suffix + sizeof ".XXXXXX"];
} listing;

/* The folder may hold the user's own files. Drafts that a crash left behind count as entries. */
static bool list_entry(DIR *folder, const char *name, listing *entry)
{
    struct stat facts;
    size_t size = strlen(name);
    if (size >= sizeof entry->name || strspn(name, "0123456789abcdef") != NAME_DIGITS ||
        !whi_starts_with(name + NAME_DIGITS, suffix) ||
        fstatat(dirfd(folder), name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    *entry = (listing){facts.st_mtim, whi_divide_up((uint64_t)facts.st_size, BLOCK_BYTES)};
    memcpy(entry->name, name, size);
    return true;
}

static int oldest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const listing *)left)->used, *b = &((const listing *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* Removes the least recently used entries beyond `max_blocks`, and returns the blocks left. */
static uint64_t evict(const whi_cache *cache, uint64_t max_blocks)
{
    DIR *folder = opendir(cache->folder.text);
    if (!folder)
        return 0;
    whi_text all = {0};
    uint64_t blocks = 0;
    listing entry;
    for (const struct dirent *item = readdir(folder); item; item = readdir(folder))
        if (list_entry(folder, item->d_name, &entry)) {
            whi_text_append(&all, &entry, sizeof entry);
            blocks += entry.blocks;
        }

    listing *entries = (listing *)(void *)all.data;
    size_t count = all.size / sizeof entry;
    if (count)
        qsort(entries, count, sizeof entry, oldest_first);
    for (size_t i = 0; i < count && blocks > max_blocks; i++) {
        (void)unlinkat(dirfd(folder), entries[i].name, 0);
        blocks -= entries[i].blocks;
    }
    whi_text_free(&all);
    closedir(folder);
    return blocks;
}

/* Listing the folder at every store would be slow, so a tally file grows by a byte for each block
 * stored: appends need no lock. Only a tally that is new or over the cap leads to a listing. */
static void count_towards_cap(const whi_cache *cache, const whi_text *entry)
{
    whi_path path;
    if (whi_path_set(&path, "%s/size%s", cache->folder.text, suffix) != WH_OK)
        return;
    uint64_t blocks = whi_divide_up(entry->size, BLOCK_BYTES);
    uint64_t max_blocks = cache->max_bytes / BLOCK_BYTES;
    int tally =
        open(path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
    off_t total = 0;
    if (tally >= 0 && write(tally, entry->data, blocks) == (ssize_t)blocks)
        total = lseek(tally, 0, SEEK_CUR);
    if (total <= (off_t)blocks || total > (off_t)max_blocks) {
        uint64_t left = evict(cache, max_blocks - max_blocks / 4);
        if (tally >= 0 && ftruncate(tally, (off_t)left) != 0)
            (void)unlink(path.text);
    }
    if (tally >= 0)
        close(tally);
}

void whi_cache_store(const whi_cache *cache, const whi_text *key, const whi_text *image,
                     const whi_text *log)
{
    whi_path path;
    header head = {0, key->size, image->size, log->size};
    if (!entry_path(cache, key, &path) ||
        key->size + image->size + log->size > cache->max_bytes / 2)
        return;
    whi_text entry = {0};
    whi_text_append(&entry, &head, sizeof head);
    whi_text_append(&entry, key->data, key->size);
    whi_text_append(&entry, image->data, image->size);
    whi_text_append(&entry, log->data, log->size);
    if (!entry.failed) {
        head.checksum = checksum_of(&entry);
        memcpy(entry.data, &head, sizeof head);
        if (whi_file_write(path.text, entry.data, entry.size) == WH_OK)
            count_towards_cap(cache, &entry);
    }
    whi_text_free(&entry);
}
