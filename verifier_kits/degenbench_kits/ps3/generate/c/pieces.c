/* The pieces from which routines are put together. Each starts at a line `//@ NAME`. */

//@ routine
#include <stdint.h>

#define TRY(call) do { int failure = (call); if (failure) return failure; } while (0)

enum {
    $errors
};

struct context {
    $context_members
};

struct record {
    $record_members
};

struct reader {
    const uint8_t *input;
    uint32_t size, at, scrambled, key, sum;
};

$tables

static int next_byte(struct reader *reader, uint32_t *value)
{
    if (reader->at >= reader->size)
        return TRUNCATED;
    uint32_t byte = reader->input[reader->at++];
    $byte_steps
    *value = byte;
    return 0;
}

$helpers

static int read_record(struct reader *reader, struct context *context, uint32_t tag,
                       struct record *record)
{
    uint32_t value;
    $fields
    return 0;
}

static int read_file(struct reader *reader, struct context *context, struct record *records,
                     uint32_t capacity, uint32_t *count)
{
    uint32_t value, tag, flags = 0, items = 0;
    $header
    $loop {
        TRY(next_byte(reader, &tag));
        uint32_t kind = $kind;
        tag = $payload;
        if (kind == $literal) {
            if (*count >= capacity)
                return FULL;
            $store
            ++*count;
            continue;
        }
        $items
        return BAD_TAG;
    }
    $trailer
    return 0;
}

int decode(struct context *context, const uint8_t *input, uint32_t size, struct record *records,
           uint32_t capacity)
{
    struct reader reader = {input, size, 0, 0, 0, $first_sum};
    uint32_t count = 0;
    int status = read_file(&reader, context, records, capacity, &count);
    $updates
    return status ? status : (int)count;
}

//@ table
static const uint32_t $name[] = {$values};

//@ big_endian
static int big_endian(struct reader *reader, uint32_t width, uint32_t *value)
{
    uint32_t byte, number = 0;
    do {
        TRY(next_byte(reader, &byte));
        number = number << 8 | byte;
    } while (--width);
    *value = number;
    return 0;
}

//@ little_endian
static int little_endian(struct reader *reader, uint32_t width, uint32_t *value)
{
    uint32_t byte, number = 0, shift = 0;
    do {
        TRY(next_byte(reader, &byte));
        number |= byte << shift;
        shift += 8;
    } while (--width);
    *value = number;
    return 0;
}

//@ extend
static uint32_t extend(uint32_t value, uint32_t bits)
{
    return (uint32_t)((int32_t)(value << (32 - bits)) >> (32 - bits));
}

//@ varint leb128
static int varint(struct reader *reader, uint32_t *value)
{
    uint32_t byte, number = 0, shift = 0;
    do {
        if (shift >= 7 * $longest)
            return OVERLONG;
        TRY(next_byte(reader, &byte));
        number |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80);
    *value = number;
    return 0;
}

//@ varint vlq
static int varint(struct reader *reader, uint32_t *value)
{
    uint32_t byte, number = 0, length = 0;
    do {
        TRY(next_byte(reader, &byte));
        if (++length > $longest)
            return OVERLONG;
        number = number << 7 | (byte & 0x7f);
    } while (byte & 0x80);
    *value = number;
    return 0;
}

//@ varint prefix
static int varint(struct reader *reader, uint32_t *value)
{
    TRY(next_byte(reader, value));
    if (*value <= $highest)
        return 0;
    if (*value - $highest > 4)
        return OVERLONG;
    return big_endian(reader, *value - $highest, value);
}

//@ keystream lcg
if (reader->scrambled) {
    reader->key = reader->key * ${a}u + ${b}u;
    byte ^= reader->key >> $shift & 0xff;
}

//@ keystream xorshift
if (reader->scrambled) {
    reader->key ^= reader->key << $shift;
    reader->key ^= reader->key >> 17;
    reader->key ^= reader->key << 5;
    byte ^= reader->key & 0xff;
}

//@ keystream feedback
if (reader->scrambled) {
    uint32_t plain = (byte - (reader->key >> $shift)) & 0xff;
    reader->key = reader->key * ${a}u + byte;
    byte = plain;
}

//@ keystream pad
if (reader->scrambled) {
    byte ^= pad[reader->key >> $shift & 15];
    reader->key += ${a}u;
}

//@ checksum rotate
reader->sum = (reader->sum << $shift | reader->sum >> (32 - $shift)) + byte;

//@ checksum fletcher
uint32_t low = ((reader->sum & 0xff) + byte) % 255;
reader->sum = ((reader->sum >> 8) + low) % 255 << 8 | low;

//@ checksum crc
reader->sum ^= byte;
for (int bit = 0; bit < 8; bit++)
    reader->sum = reader->sum & 1 ? reader->sum >> 1 ^ ${a}u : reader->sum >> 1;

//@ checksum nibbles
reader->sum = reader->sum >> 4 ^ nibbles[(reader->sum ^ byte) & 15];
reader->sum = reader->sum >> 4 ^ nibbles[(reader->sum ^ byte >> 4) & 15];

//@ checksum multiply
reader->sum = (reader->sum ^ byte) * ${a}u;

//@ field number
TRY($read);
record->$name = $value;

//@ field bits
record->$name = $value;

//@ field delta
TRY($read);
context->$name += $value;
$clamp
record->$name = context->$name;

//@ clamp
if ((int32_t)context->$name > $limit)
    context->$name = $limit;
if ((int32_t)context->$name < -$limit)
    context->$name = -$limit;

//@ field scaled
TRY($read);
if (value > $limit)
    return OUT_OF_RANGE;
record->$name = value * $factor / $divisor;

//@ field lookup
TRY(next_byte(reader, &value));
if (value >= $length)
    return OUT_OF_RANGE;
record->$name = ${name}_values[value];

//@ field optional
value = $default;
if (tag & $mask)
    TRY($read);
record->$name = value;

//@ field text
TRY(next_byte(reader, &value));
if (value > $length)
    return OUT_OF_RANGE;
for (uint32_t index = 0; index < $length; index++) {
    uint32_t letter = $padding;
    if (index < value)
        TRY(next_byte(reader, &letter));
    record->$name[index] = letter;
}

//@ header magic
TRY($read);
if (value != ${magic}u)
    return BAD_MAGIC;

//@ header version
TRY(next_byte(reader, &value));
if (value < $lowest || value > $highest)
    return BAD_VERSION;

//@ header flags
TRY(next_byte(reader, &flags));
if (flags & $reserved)
    return BAD_FLAGS;

//@ header count
TRY($read);
if (value > $limit)
    return TOO_MANY;
items = value;

//@ header key
TRY($read);
reader->key = value $operator context->key;

//@ header reset
if (flags & $mask)
    context->$name = 0;

//@ header scramble
reader->scrambled = flags & $mask;

//@ store direct
TRY(read_record(reader, context, tag, &records[*count]));

//@ store staged
struct record staged = {0};
TRY(read_record(reader, context, tag, &staged));
records[*count] = staged;

//@ item end
if (kind == $kind)
    break;

//@ item run
if (kind == $kind) {
    uint32_t length = (tag & $mask) + $shortest;
    TRY(next_byte(reader, &value));
    if (*count == 0)
        return BAD_DISTANCE;
    $room_before
    do {
        $room_each
        records[*count] = records[*count - 1];
        records[*count].$name += extend(value, 8);
        ++*count;
    } while (--length);
    continue;
}

//@ item copy
if (kind == $kind) {
    uint32_t length = (tag & $mask) + $shortest;
    TRY(next_byte(reader, &value));
    uint32_t distance = value + 1;
    if (distance > *count)
        return BAD_DISTANCE;
    $room_before
    do {
        $room_each
        records[*count] = records[*count - distance];
        ++*count;
    } while (--length);
    continue;
}

//@ room before
if (*count + length > capacity)
    return FULL;

//@ room each
if (*count >= capacity)
    return FULL;

//@ trailer checksum
uint32_t sum = reader->sum & ${mask}u;
reader->scrambled = 0;
TRY($read);
if (value != sum)
    return BAD_CHECKSUM;

//@ trailer end
if (reader->at != reader->size)
    return SURPLUS;

//@ update records
context->records += count;

//@ update calls
context->calls += 1;

//@ update consumed
context->consumed = reader.at;

//@ update error
if (status)
    context->error = status;

//@ update longest
if (count > context->longest)
    context->longest = count;

//@ update key
if (!status)
    context->key = reader.key;
