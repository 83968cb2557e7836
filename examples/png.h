/* Just enough of PNG for the examples: a palette, and rows stored without compression. */
#ifndef EXAMPLES_PNG_H
#define EXAMPLES_PNG_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct png {
    FILE *file;
    uint32_t crc;              /* of the chunk so far */
    uint32_t sum, sum_of_sums; /* Adler-32 of the rows so far */
} png;

static void put_byte(png *out, uint8_t byte)
{
    fputc(byte, out->file);
    out->crc ^= byte;
    for (int bit = 0; bit < 8; bit++)
        out->crc = out->crc >> 1 ^ (out->crc & 1 ? 0xEDB88320 : 0);
}

static void put_bytes(png *out, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_byte(out, ((const uint8_t *)bytes)[i]);
}

static void put_word(png *out, uint32_t word)
{
    put_bytes(out, (uint8_t[]){word >> 24, word >> 16, word >> 8, word}, 4);
}

static void put_row_byte(png *out, uint8_t byte)
{
    put_byte(out, byte);
    out->sum = (out->sum + byte) % 65521;
    out->sum_of_sums = (out->sum_of_sums + out->sum) % 65521;
}

static void begin_chunk(png *out, const char *kind, uint32_t size)
{
    put_word(out, size);
    out->crc = UINT32_MAX;
    put_bytes(out, kind, 4);
}

static void end_chunk(png *out)
{
    put_word(out, ~out->crc);
}

/* Shades values from black at 0, through red and yellow, to white at 1. `size` is below 65535. */
static bool write_png(const char *path, const float *values, uint32_t size)
{
    png out = {fopen(path, "wb"), 0, 1, 0};
    if (!out.file)
        return false;
    put_bytes(&out, "\x89PNG\r\n\x1a\n", 8);
    begin_chunk(&out, "IHDR", 13);
    put_word(&out, size);
    put_word(&out, size);
    put_bytes(&out, (uint8_t[]){8, 3, 0, 0, 0}, 5);
    end_chunk(&out);

    begin_chunk(&out, "PLTE", 3 * 256);
    for (int i = 0; i < 3 * 256; i++) {
        int level = 3 * (i / 3) - 255 * (i % 3);
        put_byte(&out, level < 0 ? 0 : level > 255 ? 255 : level);
    }
    end_chunk(&out);

    /* A zlib stream with one stored block for each row, which starts with its filter: none. */
    uint32_t row = 1 + size;
    begin_chunk(&out, "IDAT", 2 + size * (5 + row) + 4);
    put_bytes(&out, "\x78\x01", 2);
    for (uint32_t y = 0; y < size; y++) {
        put_bytes(&out, (uint8_t[]){y == size - 1, row, row >> 8, ~row, ~row >> 8}, 5);
        put_row_byte(&out, 0);
        for (uint32_t x = 0; x < size; x++)
            put_row_byte(&out, (uint8_t)(values[y * size + x] * 255));
    }
    put_word(&out, out.sum_of_sums << 16 | out.sum);
    end_chunk(&out);

    begin_chunk(&out, "IEND", 0);
    end_chunk(&out);
    bool written = !ferror(out.file);
    return fclose(out.file) == 0 && written;
}

#endif
