
/* An encoder that follows a table of rules. It prices a choice by writing it and taking it back. */

#include <stdint.h>
#include <string.h>

enum { EN_NUMBERS = $numbers, EN_NAME_AT = $name_at, EN_NAME = $name_bytes, EN_MOST = 256 };
enum { EN_LITERAL, EN_RUN, EN_COPY, EN_GROUP = -1, EN_LOW = 1, EN_OFFSET = 3 };
enum { EN_ROTATE = 1, EN_MULTIPLY, EN_CRC };

static const struct { int offset, width, is_signed; } en_members[] = {$members};

static const struct en_rules {
    uint8_t start[4];
    int is_big, varints, more, sign, escape, is_counted, has_flags, trend_flag, has_table, shares;
    int has_tags, code_is_high, codes[3], least[3];
    int has_masks, mask_flip, field_count, fields[8], group_bytes;
    int is_difference[EN_NUMBERS], shifts[EN_NUMBERS];
    int sum, sum_constant, first_sum;
} en_revisions[] = {
    $revisions
}, *en;

/* A record as a literal stores it. After the numbers comes the name's place in the table. */
static struct en_row {
    uint32_t value[EN_NUMBERS + 1], stored[EN_NUMBERS + 1], unchanged;
} en_rows[EN_MOST];

/* The cheapest way to have written so many records, and its last item. */
static struct en_way { unsigned cost, kind, length, argument; } en_ways[EN_MOST + 1];

static const uint8_t *en_names[EN_MOST];
static uint8_t en_file[EN_MOST * 64], *en_end;
static unsigned en_name_count;

static void en_fixed(uint32_t value, int width)
{
    for (int n = 0; n < width; n++, value >>= 8)
        en_end[en->is_big ? width - 1 - n : n] = value;
    en_end += width;
}

static void en_number(uint32_t value, int width)
{
    if (!en->varints)
        return en_fixed(value, width);
    int size = 1, bias = en->varints == EN_OFFSET;
    for (uint32_t rest = value; rest > 127; rest = (rest >> 7) - bias)
        size++;
    for (int n = 0; n < size; n++, value = (value >> 7) - bias)
        en_end[en->varints == EN_LOW ? n : size - 1 - n] = (value & 127) | en->more << 7;
    en_end += size;
    en_end[-1] ^= 128;
}

static void en_text(const uint8_t *name, int from)
{
    uint8_t *counter = en->is_counted ? en_end++ : 0;
    int to = from;
    while (to < EN_NAME && name[to])
        *en_end++ = name[to++];
    if (counter)
        *counter = to - from;
    else if (to < EN_NAME)
        *en_end++ = 0;
}

static void en_member(const struct en_row *row, int n)
{
    int width = en_members[n].width, spare = 32 - 8 * width;
    int32_t number = (int32_t)(row->stored[n] * (en->sign ?: 1) << spare) >> spare;
    if (width == 1) {
        *en_end++ = row->value[n];
    } else if (en->varints && (en->is_difference[n] || en_members[n].is_signed)) {
        en_number(number < 0 ? 2 * ~(uint32_t)number + 1 : 2 * (uint32_t)number, 0);
    } else if (!en->is_difference[n]) {
        en_number(row->value[n], width);
    } else if (number >= -128 && number < 128 && (number & 255) != en->escape) {
        *en_end++ = number;
    } else {
        *en_end++ = en->escape;
        en_fixed(row->value[n], width);
    }
}

static void en_literal(const struct en_row *row)
{
    unsigned group = 0, small = 0;
    for (int n = 0; n < EN_NUMBERS; n++)
        if (en_members[n].width == 1)
            group |= row->value[n] << en->shifts[n], small |= 1 << n;
    uint8_t *mask = en->has_masks ? en_end++ : 0;
    if (mask)
        *mask = en->mask_flip;
    for (int place = 0; place < en->field_count; place++) {
        int field = en->fields[place];
        if (mask && !(~row->unchanged & (field == EN_GROUP ? small : 1u << field)))
            *mask ^= 1 << place;
        else if (field == EN_GROUP)
            en_fixed(group, en->group_bytes);
        else if (field < EN_NUMBERS)
            en_member(row, field);
        else if (en->has_table)
            *en_end++ = row->value[field];
        else
            en_text(en_names[row->value[field]], 0);
    }
}

/* Numbers the names in rising order, by picking the least that is left. */
static void en_number_names(const uint8_t *records, unsigned count)
{
    for (unsigned at = 0; at < count; at++)
        en_rows[at].value[EN_NUMBERS] = EN_MOST;
    for (en_name_count = 0;; en_name_count++) {
        const uint8_t *least = 0, *first = records + EN_NAME_AT;
        for (unsigned at = 0; at < count; at++) {
            const uint8_t *name = first + at * (EN_NAME_AT + EN_NAME);
            uint32_t *number = &en_rows[at].value[EN_NUMBERS];
            if (*number == EN_MOST && en_name_count && !memcmp(name, en_names[en_name_count - 1], EN_NAME))
                *number = en_name_count - 1;
            if (*number == EN_MOST && (!least || memcmp(name, least, EN_NAME) < 0))
                least = name;
        }
        if (!least)
            return;
        en_names[en_name_count] = least;
    }
}

static void en_fill_rows(const uint8_t *record, unsigned count, int trend)
{
    for (struct en_row *row = en_rows; row < en_rows + count; row++, record += EN_NAME_AT + EN_NAME) {
        uint32_t name = row->stored[EN_NUMBERS] = row->value[EN_NUMBERS];
        row->unchanged = (row > en_rows && name == row[-1].value[EN_NUMBERS]) << EN_NUMBERS;
        for (int n = 0; n < EN_NUMBERS; n++) {
            uint32_t value = 0;
            for (int byte = 0; byte < en_members[n].width; byte++)
                value = value << 8 | record[en_members[n].offset + byte];
            uint32_t change = value - (row > en_rows ? row[-1].value[n] : 0);
            if (trend && row > en_rows + 1 && en->is_difference[n])
                change -= row[-1].value[n] - row[-2].value[n];
            change &= ~0u >> (32 - 8 * en_members[n].width);
            row->value[n] = value;
            row->stored[n] = en->is_difference[n] ? change : value;
            row->unchanged |= !change << n;
        }
    }
}

static int en_alike(const uint32_t *first, const uint32_t *second, int from)
{
    while (from <= EN_NUMBERS && first[from] == second[from])
        from++;
    return from > EN_NUMBERS;
}

/* Items that end at `end`, of each length that the tag can state, up to `most`. */
static void en_relax(unsigned end, unsigned kind, unsigned most, uint32_t argument, const unsigned *sums)
{
    uint8_t *before = en_end;
    if (kind != EN_LITERAL)
        en_number(argument, 1);
    unsigned head = 1 + (en_end - before), least = en->least[kind];
    en_end = before;
    for (unsigned length = least; least && length <= most && length < least + 64; length++) {
        unsigned cost = en_ways[end - length].cost + head + (sums ? sums[end] - sums[end - length] : 0);
        if (cost < en_ways[end].cost)
            en_ways[end] = (struct en_way){cost, kind, length, argument};
    }
}

static void en_find_ways(unsigned count)
{
    unsigned sums[EN_MOST + 1], alike[EN_MOST], run = 0;
    uint32_t last_step = sums[0] = 0;
    for (unsigned at = 0; at < count; at++) {
        const struct en_row *row = en_rows + at;
        uint8_t *before = en_end;
        en_literal(row);
        sums[at + 1] = sums[at] + (en_end - before);
        en_end = before;
        en_ways[at + 1].cost = ~0u;
        en_relax(at + 1, EN_LITERAL, at + 1, 0, sums);
        if (!at)
            continue;
        uint32_t step = row->value[0] - row[-1].value[0];
        int goes_on = en_alike(row->value, row[-1].value, 1) && (en->varints || step < 256);
        run = goes_on ? 1 + (step == last_step ? run : 0) : 0;
        en_relax(at + 1, EN_RUN, run, last_step = step, 0);
        alike[at] = 0;
        for (unsigned back = 1, longest = 0; back <= at && en->least[EN_COPY]; back++) {
            alike[back] = en_alike(row->stored, (row - back)->stored, 0) ? alike[back] + 1 : 0;
            if (alike[back] > longest)
                en_relax(at + 1, EN_COPY, longest = alike[back], back - 1, 0);
        }
    }
}

static void en_items(unsigned end)
{
    if (!end)
        return;
    struct en_way way = en_ways[end];
    unsigned code = en->codes[way.kind], payload = way.length - en->least[way.kind];
    en_items(end - way.length);
    *en_end++ = en->code_is_high ? 64 * code + payload : code + 4 * payload;
    if (way.kind != EN_LITERAL)
        return en_number(way.argument, 1);
    for (unsigned at = end - way.length; at < end; at++)
        en_literal(en_rows + at);
}

static void en_table(void)
{
    *en_end++ = en_name_count;
    for (unsigned n = 0; n < en_name_count; n++) {
        int shared = 0;
        while (n && en->shares && en_names[n][shared] == en_names[n - 1][shared])
            shared++;
        if (n && en->shares)
            *en_end++ = shared;
        en_text(en_names[n], shared);
    }
}

static void en_seal(void)
{
    uint16_t sum = en->first_sum;
    for (const uint8_t *byte = en_file; byte < en_end; byte++) {
        for (int bit = 8; en->sum == EN_CRC && bit--;)
            sum = 2 * sum ^ (((sum >> 15) ^ *byte >> bit) & 1 ? en->sum_constant : 0);
        if (en->sum != EN_CRC)
            sum = *byte + (en->sum == EN_ROTATE ? sum * 0x10001u >> (16 - en->sum_constant) : sum * en->sum_constant);
    }
    en_fixed(sum, 2);
}

int encode(unsigned revision, const void *records, unsigned count, void *file, unsigned capacity)
{
    int result = -1;
    en = en_revisions + revision;
    en_number_names(records, count);
    for (int trend = 0; trend <= en->has_flags; trend++) {
        en_fill_rows(records, count, trend);
        en_end = (uint8_t *)memcpy(en_file, en->start, 4) + 4;
        en_number(count, 2);
        if (en->has_flags)
            *en_end++ = trend * en->trend_flag;
        if (en->has_table)
            en_table();
        if (en->has_tags)
            en_find_ways(count), en_items(count);
        for (unsigned at = 0; !en->has_tags && at < count; at++)
            en_literal(en_rows + at);
        if (en->sum)
            en_seal();
        if (en_end - en_file <= capacity)
            memcpy(file, en_file, capacity = result = en_end - en_file);
    }
    return result;
}
