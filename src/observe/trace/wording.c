#include "observe/trace/report.h"

#include "base/util.h"

#include <stdio.h>
#include <string.h>

whi_figure whi_figure_count(uint64_t count)
{
    whi_figure figure = {0};
    char *at = figure.text + sizeof figure.text - 1;
    for (unsigned digits = 0; count || !digits; count /= 10, digits++) {
        if (digits && digits % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + count % 10);
    }
    memmove(figure.text, at, strlen(at) + 1);
    return figure;
}

/* To three digits, in the largest unit that fits. */
static whi_figure scaled(uint64_t number, double step, const char *const *units, size_t unit_count)
{
    double value = (double)number;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= step;
    whi_figure figure;
    int decimals = !unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

whi_figure whi_figure_time(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(nanoseconds, 1000, units, WHI_COUNT(units));
}

whi_figure whi_figure_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    return scaled(bytes, 1024, units, WHI_COUNT(units));
}

enum { REPLACEMENT = 0xFFFD };

/* Goes past one character, or past one byte that is not UTF-8. */
static uint32_t take_character(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)(*text)++;
    if (*at < 0x80)
        return *at;
    unsigned more = *at >= 0xF0 ? 3 : *at >= 0xE0 ? 2 : 1;
    uint32_t code = *at & (0x3FU >> more);
    for (unsigned i = 1; i <= more; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (at[i] & 0x3F);
    }
    if (*at < 0xC0 || *at > 0xF4 || code < least[more] || code > 0x10FFFF || code >> 11 == 0x1B)
        return REPLACEMENT;
    *text += more;
    return code;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || code == 0x2028 || code == 0x2029;
}

void whi_add_printable(whi_text *text, const char *name)
{
    for (const char *start = name; *name; start = name) {
        uint32_t code = take_character(&name);
        if (code == REPLACEMENT || is_control(code))
            whi_text_add(text, "?");
        else
            whi_text_append(text, start, (size_t)(name - start));
    }
}

void whi_add_escaped(whi_text *text, const char *name)
{
    for (const char *start = name; *name; start = name) {
        uint32_t code = take_character(&name);
        if (code == REPLACEMENT || is_control(code) ||
            (code < 0x80 && strchr("\"\\<>&", (int)code)))
            whi_text_printf(text, "\\u%04x", (unsigned)code);
        else
            whi_text_append(text, start, (size_t)(name - start));
    }
}
