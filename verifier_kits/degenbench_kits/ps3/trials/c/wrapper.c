/* Runs the original as `inner`, with one statement before it and one after. */

#include <stdint.h>

#define decode inner
$original
#undef decode

int decode(struct context *context, const uint8_t *input, uint32_t size, struct record *records,
           uint32_t capacity)
{
    $before
    int result = inner(context, (const void *)input, size, records, capacity);
    $after
    return result;
}
