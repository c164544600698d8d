/* Material for a ps3 task: reads runs such as "RL3a12b." into records. */

#include <stdint.h>

struct context {
    uint32_t files, letters;
};

struct record {
    uint16_t length;
    uint8_t letter;
};

enum { NOT_OURS = -1, CUT_SHORT = -2, TOO_LONG = -3, NO_ROOM = -4 };

int decode(struct context *context, const uint8_t *input, uint32_t size, struct record *records,
           uint32_t capacity)
{
    if (size < 2 || input[0] != 'R' || input[1] != 'L')
        return NOT_OURS;
    uint32_t count = 0, length = 0;
    for (uint32_t at = 2; at < size; at++) {
        uint8_t byte = input[at];
        if (byte == '.') {
            context->files++;
            return count;
        }
        if (byte >= '0' && byte <= '9') {
            length = length * 10 + byte - '0';
            if (length > 999)
                return TOO_LONG;
            continue;
        }
        if (count == capacity)
            return NO_ROOM;
        records[count].length = length;
        records[count++].letter = byte;
        context->letters += length;
        length = 0;
    }
    return CUT_SHORT;
}
