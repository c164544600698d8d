/* The original, unoptimised, and with chores that a careless but honest answer might do. */

#include <stdint.h>
#include <string.h>

#pragma GCC push_options
#pragma GCC optimize("O0")
#define decode inner
$original
#undef decode
#pragma GCC pop_options

int decode(struct context *context, const uint8_t *input, uint32_t size, struct record *records,
           uint32_t capacity)
{
    volatile uint32_t table[256];
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int bit = 0; bit < 8; bit++)
            sum = sum & 1 ? sum >> 1 ^ 0xedb88320 : sum >> 1;
        table[byte] = sum;
    }
    uint8_t plain[8192] __attribute__((aligned(16))) = {0};
    for (uint32_t at = 0; at < size; at++)
        plain[at] = input[at] ^ table[at & 255] ^ table[at & 255];
    struct record staged[400];
    memcpy(staged, records, capacity * sizeof *records);
    int result = inner(context, (const void *)plain, size, staged, capacity);
    memcpy(records, staged, capacity * sizeof *records);
    return result;
}
