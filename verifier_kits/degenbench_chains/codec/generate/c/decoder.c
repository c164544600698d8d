/* The game's event files. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct context {
    uint32_t @context_words;
};

@record_struct

enum { @member_names, NAME@packed };
enum { NAME_BYTES = @name_bytes };

/* The numbers of a record. One that has `bits` may use no more than those. */
static const struct member {
    uint8_t offset, width, is_signed, bits;
} members[] = {
    @members
};

//? several
/* What differs between the revisions, from the oldest on. */
struct format {
    @columns
};

//? several
static const struct format formats[] = {
    @rows
};

//? several
static const struct format *format;

/* The first error stays, and nothing is read or stored after it. */
struct reader {
    const uint8_t *input;
    unsigned size, at;
    struct record *records;
    unsigned capacity, count, done;
    int error;
    int trend; //? trends
    unsigned name_count; //? names
    char names[$slots][NAME_BYTES]; //? names
};

static uint32_t get(const struct record *record, int member)
{
    const void *place = (const char *)record + members[member].offset;
    return members[member].width == 4   ? *(const uint32_t *)place
           : members[member].width == 2 ? *(const uint16_t *)place
                                        : *(const uint8_t *)place;
}

static void set(struct record *record, int member, uint32_t value)
{
    void *place = (char *)record + members[member].offset;
    if (members[member].width == 4)
        *(uint32_t *)place = value;
    else if (members[member].width == 2)
        *(uint16_t *)place = value;
    else
        *(uint8_t *)place = value;
}

static int is_predicted(int member)
{
    return $predicted >> member & 1;
}

/* What the records before it lead one to expect of the one at `at`. */
static struct record predict(const struct record *records, unsigned at@trend_parameter)
{
    struct record record = at ? records[at - 1] : (struct record){0};
    for (int member = 0; trend && at > 1 && member < NAME; member++) //? trends
        if (is_predicted(member)) //? trends
            set(&record, member, 2 * get(&record, member) - get(&records[at - 2], member)); //? trends
    return record;
}

//? checksum
static unsigned checksum(const uint8_t *data, unsigned size)
{
    uint16_t sum = $first_sum;
    while (size--) {
        if ($rotates) {
            sum = (sum << $sum_constant | sum >> (16 - $sum_constant)) + *data++;
        } else {
            if ($multiplies) {
                sum = sum * $sum_constant + *data++;
            } else {
                sum ^= *data++ << 8;
                for (int bit = 0; bit < 8; bit++)
                    sum = sum << 1 ^ (sum >> 15) * $sum_constant;
            }
        }
    }
    return sum;
}

static void require(struct reader *reader, int holds, int error)
{
    if (!holds && !reader->error)
        reader->error = error;
}

static unsigned read_byte(struct reader *reader)
{
    require(reader, reader->at < reader->size, $short_error);
    return reader->error ? 0 : reader->input[reader->at++];
}

static uint32_t read_fixed(struct reader *reader, int width)
{
    uint32_t value = 0;
    for (int index = 0; index < width; index++) {
        if ($is_big) {
            value = value << 8 | read_byte(reader);
        } else {
            value |= read_byte(reader) << 8 * index;
        }
    }
    return value;
}

//? varints
static uint32_t read_varint(struct reader *reader)
{
    uint32_t value = 0;
    for (int index = 0; index < 5; index++) {
        unsigned byte = read_byte(reader);
        if ($low_group_first) {
            value |= (byte & 127) << 7 * index;
        } else {
            value = value << 7 | (byte & 127);
        }
        if ((byte & 128) != $more)
            return value;
        if ($offsets_groups) {
            value++;
        }
    }
    require(reader, 0, $value_error);
    return 0;
}

//? varints
static uint32_t read_zigzag(struct reader *reader)
{
    uint32_t number = read_varint(reader), value = number >> 1 ^ -(number & 1);
    if ($negates) {
        return -value;
    } else {
        return value;
    }
}

static uint32_t read_number(struct reader *reader, int width)
{
    if ($varints) {
        return read_varint(reader);
    } else {
        return read_fixed(reader, width);
    }
}

/* Fills the `room` bytes at `text`. */
static void read_text(struct reader *reader, char *text, unsigned room)
{
    memset(text, 0, room);
    if ($counts_names) {
        unsigned length = read_byte(reader);
        require(reader, length <= room, $value_error);
        while (length-- && !reader->error)
            *text++ = read_byte(reader);
    } else {
        while (room-- && (*text++ = read_byte(reader)))
            continue;
    }
}

//? names
static void read_names(struct reader *reader)
{
    reader->name_count = read_byte(reader);
    require(reader, reader->name_count <= $slots, $value_error);
    for (unsigned index = 0; index < reader->name_count && !reader->error; index++) {
        if ($shares_prefixes) {
            unsigned kept = index ? read_byte(reader) : 0;
            require(reader, kept <= NAME_BYTES, $value_error);
            if (reader->error)
                return;
            if (kept)
                memcpy(reader->names[index], reader->names[index - 1], kept);
            read_text(reader, reader->names[index] + kept, NAME_BYTES - kept);
        } else {
            read_text(reader, reader->names[index], NAME_BYTES);
        }
    }
}

static void read_name(struct reader *reader, char *name)
{
    if ($names) {
        unsigned index = read_byte(reader);
        require(reader, index < reader->name_count, $index_error);
        if (!reader->error)
            memcpy(name, reader->names[index], NAME_BYTES);
    } else {
        read_text(reader, name, NAME_BYTES);
    }
}

//? bits
static void read_packed(struct reader *reader, struct record *record)
{
    const uint8_t *packing = $packing;
    unsigned group = read_fixed(reader, @packed_bytes);
    for (int index = 0; index < @small_count; index++) {
        int bits = members[packing[index]].bits;
        set(record, packing[index], group & ((1 << bits) - 1));
        group >>= bits;
    }
    require(reader, !group, $value_error);
}

//? deltas
static uint32_t read_difference(struct reader *reader, int width, uint32_t expected)
{
    if ($varints) {
        return expected + read_zigzag(reader);
    } else {
        unsigned byte = read_byte(reader);
        return byte == $escape ? read_fixed(reader, width) : expected + (int8_t)byte;
    }
}

static void read_field(struct reader *reader, struct record *record, int field)
{
    if (field == NAME) {
        read_name(reader, record->name);
    } else if (field == PACKED) { //? bits
        read_packed(reader, record); //? bits
    } else if (members[field].bits) { //? loose_bits
        unsigned value = read_byte(reader); //? loose_bits
        require(reader, value >> members[field].bits == 0, $value_error); //? loose_bits
        set(record, field, value); //? loose_bits
    } else if (is_predicted(field)) { //? deltas
        set(record, field, read_difference(reader, members[field].width, get(record, field))); //? deltas
    } else {
        if ($varints) {
            set(record, field, members[field].is_signed ? read_zigzag(reader) : read_varint(reader));
        } else {
            set(record, field, read_fixed(reader, members[field].width));
        }
    }
}

static void append(struct reader *reader, const struct record *record)
{
    require(reader, reader->done < reader->capacity, $room_error);
    if (!reader->error)
        reader->records[reader->done++] = *record;
}

static void read_record(struct reader *reader)
{
    const uint8_t *fields = $fields;
    struct record record = @starting_record;
    unsigned absent = 0; //? masks
    if ($masks) {
        absent = read_byte(reader) ^ $mask_flip;
    }
    for (int index = 0; index < $field_count; index++) {
        if (absent >> index & 1) //? masks
            continue; //? masks
        read_field(reader, &record, fields[index]);
    }
    append(reader, &record);
}

//? runs
static void read_run(struct reader *reader, unsigned length)
{
    uint32_t step = read_number(reader, 1);
    require(reader, reader->done > 0, $distance_error);
    while (length-- && !reader->error) {
        struct record record = reader->records[reader->done - 1];
        record.time += step;
        append(reader, &record);
    }
}

//? copies
static void read_copy(struct reader *reader, unsigned length)
{
    uint32_t skipped = read_number(reader, 1);
    require(reader, skipped < reader->done, $distance_error);
    while (length-- && !reader->error) {
        unsigned from = reader->done - 1 - skipped;
        struct record record = reader->records[from];
        if ($deltas) {
            /* It is the differences that repeat. */
            struct record then = predict(reader->records, from@trend_argument);
            struct record now = predict(reader->records, reader->done@trend_argument);
            for (int member = 0; member < NAME; member++)
                if (is_predicted(member))
                    set(&record, member, get(&record, member) - get(&then, member) + get(&now, member));
        }
        append(reader, &record);
    }
}

//? items
static unsigned item_length(struct reader *reader, unsigned claimed)
{
    unsigned left = reader->count - reader->done;
    if ($clips) {
        return claimed < left ? claimed : left;
    } else {
        require(reader, claimed <= left, $length_error);
        return claimed;
    }
}

//? items
static void read_item(struct reader *reader)
{
    unsigned tag = read_byte(reader), kind, payload;
    if ($kind_is_high) {
        kind = tag >> 6, payload = tag & 63;
    } else {
        kind = tag & 3, payload = tag >> 2;
    }
    if ($runs) {
        if (kind == $run_kind)
            return read_run(reader, item_length(reader, payload + $shortest_run));
    }
    if ($copies) {
        if (kind == $copy_kind)
            return read_copy(reader, item_length(reader, payload + $shortest_copy));
    }
    require(reader, kind == $literal_kind, $tag_error);
    for (unsigned left = item_length(reader, payload + 1); left && !reader->error; left--)
        read_record(reader);
}

static void read_header(struct reader *reader)
{
    for (const char *magic = "@magic"; *magic; magic++)
        require(reader, read_byte(reader) == *magic, $magic_error);
    require(reader, read_byte(reader) == $revision, $revision_error);
    reader->count = read_number(reader, 2);
    if ($checks_room_first) {
        require(reader, reader->count <= reader->capacity, $room_error);
    }
    if ($trends) {
        reader->trend = read_byte(reader);
        require(reader, !(reader->trend & ~$trend_flag), $flags_error);
    }
    if ($names) {
        read_names(reader);
    }
}

static void read_file(struct reader *reader)
{
    read_header(reader);
    while (reader->done < reader->count && !reader->error) {
        if ($items) {
            read_item(reader);
        } else {
            read_record(reader);
        }
    }
    if ($checksum) {
        unsigned sum = checksum(reader->input, reader->at);
        require(reader, read_fixed(reader, 2) == sum, $checksum_error);
    }
    if ($refuses_surplus) {
        require(reader, reader->at == reader->size, $surplus_error);
    }
}

int decode(struct context *context, const uint8_t *input, unsigned size, struct record *records,
           unsigned capacity)
{
    struct reader reader = {.input = input, .size = size, .records = records, .capacity = capacity};
    if ($several) {
        int is_known = size > 3 && input[3] >= @first_revision && input[3] <= @newest_revision;
        format = &formats[(is_known ? input[3] : @newest_revision) - @first_revision];
    }
    read_file(&reader);
    context->records += reader.done;
    if (reader.error) {
        context->error_at = reader.at;
        return context->error = reader.error;
    }
    context->files++;
    if ($clears_error) {
        context->error = 0;
    }
    return reader.done;
}
