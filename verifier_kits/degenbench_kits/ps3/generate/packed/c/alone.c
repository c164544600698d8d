/* One decoder as an answer would have it. */

#include <stdint.h>
#include <string.h>

$decoder

int decode(void *context, const uint8_t *input, uint32_t size, uint8_t *output, uint32_t capacity)
{
    static int is_built;
    if (!is_built++)
        own_build();
    return own_decode(context, input, size, output, capacity);
}
