/* What the x86 kernels share that decode base64 by table look-ups, a line at a time. */
#pragma once

#include "kernels/implementations.h"

/* Each high nibble has a bit (1: 0x2_, 2: 0x3_, 4: 0x4_ and 0x6_, 8: 0x5_ and 0x7_), and each low
   nibble the bits of those with which it makes a letter of the alphabet. */
#define ROW_BITS 0, 0, 1, 2, 4, 8, 4, 8, 0, 0, 0, 0, 0, 0, 0, 0
#define VALID_ROWS 10, 14, 14, 14, 14, 14, 14, 14, 14, 14, 12, 5, 4, 4, 4, 5
/* From a letter to its value, by high nibble, with '/' moved down to row 1. */
#define SHIFTS 0, 16, 19, 4, -65, -65, -71, -71, 0, 0, 0, 0, 0, 0, 0, 0
/* The three low bytes of each 32-bit word, most significant first. */
#define PACKED_ORDER 2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1

typedef struct {
    size_t letters, stride;
    uint8_t line_break;
} line_shape;

/* True if the first line has 60 to 80 letters in whole groups, as all common writers make it. */
static inline bool measure_line(const uint8_t *in, size_t size, line_shape *shape) {
    const uint8_t *feed = size > 60 ? memchr(in + 60, '\n', DB_MIN(size, 82) - 60) : NULL;
    if (!feed) return false;
    size_t letters = feed - in - (feed[-1] == '\r');
    *shape = (line_shape){letters, feed - in + 1, in[letters]};
    return letters % 4 == 0;
}

static inline bool ends_like(const uint8_t *line, line_shape shape) {
    return line[shape.letters] == shape.line_break && line[shape.stride - 1] == '\n';
}
