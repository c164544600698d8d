/* The studio's packer. `without` names what it must not use. With `dice` it chooses at random. */

#include <stdint.h>
#include <string.h>

enum { $handicaps };
enum { STORED, TEXT, RANGED = TEXT + 2, FILTERS = $filter_count, NEVER = 1 << 20 };
enum { START = $dictionary_bytes + $history_bytes, LONGEST = $shortest + 14 + (1 << $long_bits) };
enum { LONG_ENOUGH = 32 };

static const uint8_t lengths[2][272] = {$lengths}, dictionary[] = {$dictionary};
static const uint16_t codes[2][272] = {$codes};
static const uint8_t method_codes[] = {$method_codes}, filter_codes[] = {$filter_codes};

struct memory {
    uint32_t distance;
    uint16_t model[128 + (256 << $context_bits)];
};

/* The token that starts at each byte of the chunk. A literal has the length 1. */
struct parse {
    uint16_t length[257], distance[257];
};

static uint32_t without, dice, earliest;
static uint8_t window[START + 1024], payload[4096];
static int16_t earlier[START + 1024];
static uint32_t written, held, low, high;

static uint32_t roll(uint32_t sides)
{
    dice ^= dice << 13, dice ^= dice >> 17, dice ^= dice << 5;
    return (dice >> 4) % sides;
}

static void apply_filter(uint32_t filter, uint8_t *bytes, const uint8_t *asset, uint32_t size)
{
    memcpy(bytes, asset, size);
    switch (filter) {
    $filters
    }
}

static void link_matches(uint32_t end)
{
    int16_t latest[512];
    memset(latest, -1, sizeof latest);
    for (uint32_t at = 0; at < end; at++) {
        int is_history = at - !$history_is_first * $dictionary_bytes < $history_bytes;
        int16_t *head = latest + ((window[at] * 33 + (at + 1 < end ? window[at + 1] : 0)) & 511);
        earlier[at] = *head;
        if (at >= START ? at >= earliest : !(without & (is_history ? HISTORY : DICTIONARY)))
            *head = at;
    }
}

static uint32_t match_length(uint32_t at, uint32_t distance, uint32_t end)
{
    const uint8_t *p = window + at, *stop = window + (end - at < LONGEST ? end : at + LONGEST);
    while (p < stop && *p == *(p - distance))
        p++;
    return p - window - at;
}

static int repeats(uint32_t distance, uint32_t last)
{
    return $repeats && !(without & REPEATS) && distance == last;
}

/* The cheapest way through the chunk by one Huffman code. Returns its bits. */
static uint32_t find_parse(struct parse *parse, const uint8_t *bits, uint32_t start, uint32_t size,
                           uint32_t last)
{
    uint32_t cost[257];
    uint16_t step[257], distances[257];
    for (uint32_t at = 0; at <= size; at++)
        cost[at] = at ? NEVER : 0;
    uint32_t most_tries = 32 - (without & SOME_TRIES ? 6 : 0) - (without & MORE_TRIES ? 12 : 0);
    distances[0] = last;
    for (uint32_t at = 0, longest; at < size; at += longest >= LONG_ENOUGH ? longest : 1) {
        uint32_t here = start + at, price = cost[at] + bits[window[here]];
        if (price < cost[at + 1])
            cost[at + 1] = price, step[at + 1] = 1, distances[at + 1] = distances[at];
        longest = $shortest - 1;
        int from = earlier[here];
        for (uint32_t tries = 0; tries <= most_tries; tries++) {
            uint32_t distance = tries ? here - from : distances[at];
            if (tries && (from < 0 || distance > 1 << $far_bits))
                break;
            if (tries)
                from = earlier[from];
            else if (!repeats(distance, distance) || distance > here)
                continue;
            uint32_t length = match_length(here, distance, start + size);
            uint32_t base = cost[at] + $repeats;
            if (!repeats(distance, distances[at]))
                base += 1 + (distance > 1 << $near_bits ? $far_bits : $near_bits);
            while (longest < length) {
                uint32_t class = ++longest - $shortest;
                price = base + (class < 15 ? bits[256 + class] : bits[271] + $long_bits);
                if (price < cost[at + longest] || without & WEIGHING)
                    cost[at + longest] = price, step[at + longest] = longest,
                    distances[at + longest] = distance;
            }
            if (longest >= LONG_ENOUGH)
                break;
        }
        if (without & WEIGHING && longest >= $shortest && longest < LONG_ENOUGH) {
            at += longest - 1;
            longest = 0;
        }
    }
    for (uint32_t at = size; at; at -= step[at])
        parse->length[at - step[at]] = step[at], parse->distance[at - step[at]] = distances[at];
    return cost[size];
}

/* A slip ends the chunk with a match that just fits, or just does not. */
static void roll_parse(struct parse *parse, uint32_t start, uint32_t size, uint32_t last, int slips)
{
    for (uint32_t at = 0; at < size; at += parse->length[at]) {
        uint32_t here = start + at, left = size - at, distance = last, length = 0;
        if (roll(4) && earlier[here] >= 0)
            distance = here - earlier[here];
        if (distance <= here && distance <= 1 << $far_bits && roll(8))
            length = match_length(here, distance, start + size);
        if (slips && left >= $shortest && left < 9 && here && here < 1 << $far_bits)
            distance = here + !roll(3), length = left + !roll(3);
        parse->length[at] = length < $shortest ? 1 : length, parse->distance[at] = distance;
        if (length >= $shortest)
            last = distance;
    }
}

static void put_bit(uint32_t bit)
{
    if (!held--)
        payload[written++] = 0, held = 7;
    payload[written - 1] |= bit << ($low_bit_first ? 7 - held : held);
}

static void carry(void)
{
    for (uint32_t at = written; !++payload[--at];)
        ;
}

/* With carries, `high` is the width of the range. */
static void put_choice(uint16_t *chance, uint32_t bit)
{
    uint32_t part = (($carries ? high : high - low) >> $precision) * *chance;
    if (bit == $lower_bit) {
        high = $carries ? part : low + part;
        *chance += ((1 << $precision) - *chance) >> $rate;
    } else {
        if (!$carries)
            low += part + 1;
        else if (high -= part, (low += part) < part)
            carry();
        *chance -= *chance >> $rate;
    }
    while (($carries ? high : low ^ high) < 1 << 24)
        payload[written++] = low >> 24, low <<= 8, high = high << 8 | ($carries ? 0 : 255);
}

static void put_field(uint16_t *model, uint32_t field, uint32_t width, uint32_t value)
{
    for (uint32_t place = width; place--;)
        if (model)
            put_choice(model + 32 + 16 * field + place, value >> place & 1);
        else
            put_bit(value >> ($low_bit_first ? width - 1 - place : place) & 1);
}

static void end_range(void)
{
    uint64_t top = $carries ? (uint64_t)low + high - 1 : high, value = low;
    int trims = $padding && !(without & PADDING);
    for (uint64_t mask = 255; trims && mask >> 32 == 0 && (top & ~mask) >= low; mask = mask << 8 | 255)
        value = top & ~mask;
    if (value >> 32)
        carry();
    for (int shift = 24; shift >= 0; shift -= 8)
        payload[written++] = value >> shift;
    while (trims && written > 1 && !payload[written - 1])
        written--;
    payload[0] = written - 1;
}

/* Fills `payload` and returns its size. Without a parse, all bytes are literals. */
static uint32_t code_chunk(struct memory *memory, uint32_t method, const struct parse *parse,
                           const uint8_t *bytes, uint32_t size)
{
    if (method == STORED)
        return memcpy(payload, bytes, size), size;
    uint16_t *model = method == RANGED ? memory->model : 0;
    written = !!model, held = low = 0, high = -1;
    for (uint32_t at = 0, length, matched = 0; at < size; at += length) {
        length = parse ? parse->length[at] : 1;
        uint32_t is_match = length > 1, class = length - $shortest < 15 ? length - $shortest : 15;
        uint32_t symbol = is_match ? 256 + class : bytes[at];
        if (model) {
            uint32_t previous = at ? bytes[at - 1] : 0, node = 1;
            uint16_t *tree = model + (is_match ? 16 : 128 + (previous >> (8 - $context_bits) << 8));
            put_choice(model + matched, is_match);
            for (uint32_t place = is_match ? 4 : 8; place--; node = node << 1 | (symbol >> place & 1))
                put_choice(tree + node, symbol >> place & 1);
            matched = is_match;
        } else
            for (uint32_t place = lengths[method - TEXT][symbol]; place--;)
                put_bit((codes[method - TEXT][symbol] >> place & 1) ^ $codes_inverted);
        if (!is_match)
            continue;
        uint32_t distance = parse->distance[at], is_far = distance > 1 << $near_bits;
        if (class == 15)
            put_field(model, 0, $long_bits, length - $shortest - 15);
        if ($repeats)
            put_field(model, 1, 1, repeats(distance, memory->distance));
        if (!repeats(distance, memory->distance)) {
            put_field(model, 2, 1, is_far == $far_value);
            put_field(model, 4 - is_far, is_far ? $far_bits : $near_bits, distance - 1);
        }
        memory->distance = distance;
    }
    if (model)
        end_range();
    return model && written > 256 ? NEVER : written;
}

static void forget(struct memory *memory, int distance_too)
{
    for (uint32_t index = 0; index < sizeof memory->model / 2; index++)
        memory->model[index] = 1 << ($precision - 1);
    if (distance_too)
        memory->distance = $first_distance;
}

static struct {
    uint32_t size, method, filter;
    struct memory memory;
    uint8_t payload[512];
} best;

static void attempt(const struct memory *before, uint32_t method, uint32_t filter,
                    const struct parse *parse, uint32_t start, uint32_t size)
{
    static struct memory memory;
    if (method == RANGED)
        memory = *before;
    memory.distance = before->distance;
    uint32_t coded = code_chunk(&memory, method, parse, window + start, size);
    if (coded >= best.size)
        return;
    best.size = coded, best.method = method, best.filter = filter;
    if (method == RANGED)
        best.memory = memory;
    best.memory.distance = memory.distance;
    memcpy(best.payload, payload, coded);
}

/* The filter that leaves the cheapest literals. */
static uint32_t likeliest_filter(const uint8_t *asset, uint32_t size)
{
    uint32_t chosen = 0, least = NEVER;
    for (uint32_t filter = 1; filter <= FILTERS; filter++) {
        uint32_t text = 0, residues = 0;
        apply_filter(filter, payload, asset, size);
        for (uint32_t at = 0; at < size; at++)
            text += lengths[0][payload[at]], residues += lengths[1][payload[at]];
        if (text < residues)
            residues = text;
        if (residues < least && !(without & FIRST_FILTER << (filter - 1)))
            least = residues, chosen = filter;
    }
    return chosen;
}

static void choose(const struct memory *memory, uint32_t filter, const uint8_t *asset,
                   uint32_t start, uint32_t size)
{
    struct parse parses[2];
    uint32_t bits[2];
    apply_filter(filter, window + start, asset, size);
    link_matches(start + size);
    attempt(memory, STORED, filter, 0, start, size);
    for (int table = 0; table < 2; table++)
        bits[table] = find_parse(parses + table, lengths[table], start, size, memory->distance);
    int table = bits[1] < bits[0];
    if (!(without & (HUFFMAN | table * RESIDUES)))
        attempt(memory, TEXT + table, filter, parses + table, start, size);
    if (!(without & RANGE)) {
        attempt(memory, RANGED, filter, parses + table, start, size);
        if (!(without & WEIGHING))
            attempt(memory, RANGED, filter, 0, start, size);
    }
}

static void choose_wildly(const struct memory *memory, uint32_t filter, const uint8_t *asset,
                          uint32_t start, uint32_t size, int slips)
{
    struct parse parse;
    apply_filter(filter, window + start, asset, size);
    link_matches(start + size);
    roll_parse(&parse, start, size, memory->distance, slips);
    attempt(memory, roll(8) ? TEXT + roll(3) : STORED, filter, &parse, start, size);
    if (best.size == sizeof best.payload)
        attempt(memory, STORED, filter, 0, start, size);
}

static uint32_t checksum(const uint8_t *asset, uint32_t size)
{
    uint32_t sum = $first_sum;
    for (uint32_t at = 0; at < size; at++) {
        uint32_t low = ((sum & 255) + asset[at]) % $sum_modulus;
        if ($sum_form == 2) {
            sum = ((sum >> 8) + low) % $sum_modulus << 8 | low;
            continue;
        }
        sum ^= $sum_form ? asset[at] : asset[at] << 8;
        for (int bit = 0; bit < 8; bit++)
            sum = $sum_form ? sum >> 1 ^ (sum & 1) * $polynomial
                            : (sum << 1 & 0xffff) ^ (sum >> 15) * $polynomial;
    }
    return sum;
}

/* With `seed`, most chunks get the filter `usual`. `file` has room for 4,096 bytes. */
int pack(const uint8_t *context, const uint8_t *asset, uint32_t total, uint8_t *file,
         uint32_t handicaps, uint32_t seed, uint32_t usual, int slips)
{
    static const uint8_t magic[] = {$magic};
    static struct memory memory;
    uint8_t *to = (uint8_t *)memcpy(file, magic, sizeof magic) + sizeof magic;
    without = handicaps, dice = seed, earliest = 0;
    memcpy(window + $history_is_first * $history_bytes, dictionary, $dictionary_bytes);
    memcpy(window + !$history_is_first * $dictionary_bytes, context + $history_at, $history_bytes);
    for (uint32_t at = $dictionary_bytes - $name_bytes; without & NAMES && at < $dictionary_bytes; at++)
        window[$history_is_first * $history_bytes + at] ^= 255;
    forget(&memory, 1);
    for (uint32_t done = 0, size; done < total; done += size) {
        uint32_t start = START + done, resets = seed ? !roll(4) : without & STATE && done;
        size = seed && roll(2) ? 1 + roll(total < 256 ? total : 256) : 256;
        size = size < total - done ? size : total - done;
        if (resets)
            forget(&memory, $reset_forgets);
        if (without & STATE)
            earliest = start;
        best.size = sizeof best.payload;
        if (seed)
            choose_wildly(&memory, roll(8) ? usual : roll(FILTERS + 1), asset + done, start, size, slips);
        else {
            choose(&memory, 0, asset + done, start, size);
            choose(&memory, likeliest_filter(asset + done, size), asset + done, start, size);
        }
        if (best.method == RANGED)
            memory = best.memory;
        memory.distance = best.memory.distance;
        apply_filter($window_is_restored ? 0 : best.filter, window + start, asset + done, size);
        uint32_t is_full = size == 256 && (!seed || roll(2)), is_last = done + size == total;
        *to++ = method_codes[best.method] << $method_at | filter_codes[best.filter] << $filter_at |
                (is_last == $last_value) << $last_at | resets << $reset_at | is_full << $full_at;
        if (!is_full)
            *to++ = $size_form == 0 ? size - 1 : $size_form == 1 ? 256 - size : size;
        to = (uint8_t *)memcpy(to, best.payload, best.size) + best.size;
    }
    uint32_t sum = checksum(asset, total);
    to[!$sum_is_big] = sum >> 8, to[$sum_is_big] = sum;
    return to + 2 - file;
}
