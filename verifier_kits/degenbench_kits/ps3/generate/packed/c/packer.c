/* Writes the shortest plain file, as the instruction defines it. `without` names what it must not
   use. With `dice` it chooses at random instead, among all that the format has. */

#include <stdint.h>
#include <string.h>

enum { $handicaps };
enum { STORED, TEXT, RANGED = TEXT + 2, FILTERS = $filter_count, NEVER = 1 << 20 };
enum { START = $dictionary_bytes + $history_bytes, LONGEST = $shortest + 14 + (1 << $long_bits) };
enum { COLOURED = FILTERS + 1, UNSEEN = 256 };

static const uint8_t lengths[2][288] = {$lengths}, dictionary[] = {$dictionary};
static const uint16_t symbols[2][288] = {$symbols}, codes[2][288] = {$codes};
static const uint8_t method_codes[] = {$method_codes}, filter_codes[] = {$filter_codes};
static const uint8_t palette[256] = {$palette};

struct memory {
    uint32_t distance;
    uint16_t model[128 + (256 << $context_bits)];
};

/* The token that starts at each byte of the chunk. A literal has the distance 0. */
struct parse {
    uint16_t length[257], distance[257];
};

struct match {
    uint16_t length, distance;
};

static uint32_t without, dice;
static uint8_t window[START + 1024], payload[4096];
/* What a copy of each byte of the window comes to, and the last place before it with the same. */
static uint16_t seen[START + 1024];
static int16_t earlier[START + 1024];
/* For each byte of the asset, the longest match that is near and the longest of all. */
static struct match nears[1024], fars[1024];
/* For each Huffman code: the entry to use for a symbol, and the byte to store for a colour. */
static int16_t entries[2][512], indices[2][256];
static uint32_t written, held, low, high;

static uint32_t roll(uint32_t sides)
{
    dice ^= dice << 13, dice ^= dice >> 17, dice ^= dice << 5;
    return (dice >> 4) % sides;
}

static uint32_t price(uint32_t table, uint32_t symbol)
{
    return lengths[table][entries[table][symbol]];
}

static void choose_entries(uint32_t table)
{
    memset(entries[table], -1, sizeof *entries);
    memset(indices[table], -1, sizeof *indices);
    for (uint32_t entry = 0; entry < 288; entry++) {
        uint32_t symbol = symbols[table][entry], length = lengths[table][entry];
        if (entries[table][symbol] < 0 ||
            (dice ? roll(2) : (length < price(table, symbol)) == !(without & ALIASES)))
            entries[table][symbol] = entry;
    }
    for (uint32_t byte = 0; $has_palette && byte < 256; byte++) {
        int16_t *index = indices[table] + palette[byte];
        if (*index < 0 || without & PALETTE ||
            (dice ? roll(2) : price(table, byte) < price(table, *index)))
            *index = byte;
    }
}

/* Returns whether the filter can give these bytes. */
static int apply_filter(uint32_t filter, uint32_t table, uint8_t *bytes, const uint8_t *asset,
                        uint32_t size)
{
    memcpy(bytes, asset, size);
    switch (filter) {
    $filters
    case COLOURED:
        for (uint32_t at = 0; at < size; at++) {
            if (indices[table][asset[at]] < 0)
                return 0;
            bytes[at] = indices[table][asset[at]];
        }
    }
    return 1;
}

static int is_last_of_colour(uint32_t byte)
{
    for (uint32_t other = byte + 1; other < 256; other++)
        if (palette[other] == palette[byte])
            return 0;
    return 1;
}

static void link_matches(uint32_t start, uint32_t end, int is_coloured)
{
    int16_t latest[UNSEEN + 1];
    memset(latest, -1, sizeof latest);
    for (uint32_t at = 0; at < end; at++) {
        uint32_t in_dictionary = at - $history_is_first * $history_bytes, lack = STATE * (at < start);
        if (at < START && in_dictionary < $dictionary_bytes)
            lack = DICTIONARY | NAMES * (in_dictionary + $name_bytes >= $dictionary_bytes);
        else if (at < START)
            lack = HISTORY;
        seen[at] = without & lack ? UNSEEN : is_coloured ? palette[window[at]] : window[at];
        if (is_coloured && without & REMAPPING && at < START && !is_last_of_colour(window[at]))
            seen[at] = UNSEEN;
        earlier[at] = latest[seen[at]], latest[seen[at]] = at;
    }
}

static uint32_t match_length(uint32_t at, uint32_t distance, uint32_t end)
{
    const uint16_t *p = seen + at;
    while (p < seen + end && *p == *(p - distance))
        p++;
    return p - seen - at;
}

static void find_matches(uint32_t start, uint32_t end)
{
    for (uint32_t at = start; at < end; at++) {
        struct match near = {0}, far = {0};
        for (int from = earlier[at]; from >= 0 && at + far.length < end; from = earlier[from]) {
            uint32_t distance = at - from, length;
            if (distance > 1 << $far_bits)
                break;
            if (seen[from + far.length] != seen[at + far.length])
                continue;
            if ((length = match_length(at, distance, end)) > far.length)
                far = (struct match){length, distance};
            if (distance <= 1 << $near_bits)
                near = far;
        }
        nears[at - START] = near, fars[at - START] = far;
    }
}

static uint32_t symbol_of(uint32_t length)
{
    uint8_t class = length - $shortest;
    return 256 + (class > 15 && class <= LONGEST - $shortest ? 15 : class);
}

static uint32_t length_price(uint32_t table, uint32_t length)
{
    uint32_t symbol = symbol_of(length);
    if (length > 255 || entries[table][symbol] < 0 ||
        without & (length < $shortest ? SHORT_MATCHES : length > LONGEST ? LONG_MATCHES : 0))
        return NEVER;
    return price(table, symbol) + (symbol == 271) * $long_bits + $repeats + 1;
}

/* The cheapest way through the chunk by one Huffman code. */
static void find_parse(struct parse *parse, uint32_t table, uint32_t start, uint32_t size)
{
    uint32_t cost[257], prices[257];
    uint16_t last[257], step[257];
    struct match tokens[257];
    for (uint32_t length = 256; length; length--) {
        cost[length] = NEVER, prices[length] = length_price(table, length), last[length] = length;
        /* The chunk's last match can claim any length that covers it. */
        if ($clipping && !(without & CLIPPING) && length < 256 &&
            prices[last[length + 1]] < prices[length])
            last[length] = last[length + 1];
    }
    cost[0] = 0;
    for (uint32_t at = 0, next; at < size; at = next) {
        const struct match *near = nears + start - START + at, *far = fars + start - START + at;
        uint32_t total = cost[at] + price(table, window[start + at]), length = 1;
        if (total < cost[next = at + 1])
            cost[next] = total, step[next] = 1, tokens[next] = (struct match){1, 0};
        if (without & WEIGHING && far->length >= $shortest)
            length = far->length < LONGEST ? far->length : LONGEST, next = at + length;
        for (; length <= (without & WEIGHING && far->length ? next - at : far->length); length++) {
            uint32_t to = at + length, stated = to == size ? last[length] : length;
            int is_near = length <= near->length;
            total = cost[at] + prices[stated] + (is_near ? $near_bits : $far_bits);
            if (total < cost[to])
                cost[to] = total, step[to] = length,
                tokens[to] = (struct match){stated, (is_near ? near : far)->distance};
        }
    }
    for (uint32_t at = size; at; at -= step[at])
        parse->length[at - step[at]] = tokens[at].length,
        parse->distance[at - step[at]] = tokens[at].distance;
}

/* A slip ends the chunk with a match that just fits, or just does not. */
static void roll_parse(struct parse *parse, uint32_t method, uint32_t start, uint32_t size,
                       uint32_t last, int slips)
{
    for (uint32_t at = 0; at < size; at += parse->length[at]) {
        uint32_t here = start + at, left = size - at, distance = last, length = 0;
        int from = earlier[here];
        for (int tries = roll(9); tries && from >= 0 && seen[from + 1] != seen[here + 1]; tries--)
            from = earlier[from];
        if (roll(4) && from >= 0)
            distance = here - from;
        if (distance <= here && distance <= 1 << $far_bits && roll(8))
            length = match_length(here, distance, start + size);
        if (method != RANGED && $long_length &&
            (length >= $long_length || ($clipping && length == left)))
            length = $long_length;
        else if (length > LONGEST)
            length = LONGEST;
        if (slips && left >= $shortest && left < 9 && here && here < 1 << $far_bits)
            distance = here + !roll(3), length = left + !roll(3);
        if (length >= $shortest)
            last = distance;
        else if (length && $has_short_matches && method != RANGED)
            last = distance, length = 1;
        else
            distance = 0, length = 1;
        parse->length[at] = length, parse->distance[at] = distance;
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
        uint32_t distance = parse ? parse->distance[at] : 0, is_match = distance > 0;
        uint32_t symbol = is_match ? symbol_of(length) : bytes[at];
        if (model) {
            uint32_t previous = at ? bytes[at - 1] : 0, node = 1;
            uint16_t *tree = model + (is_match ? 16 : 128 + (previous >> (8 - $context_bits) << 8));
            put_choice(model + matched, is_match);
            for (uint32_t place = is_match ? 4 : 8; place--; node = node << 1 | (symbol >> place & 1))
                put_choice(tree + node, symbol >> place & 1);
            matched = is_match;
        } else {
            uint32_t table = method - TEXT, code = codes[table][entries[table][symbol]];
            for (uint32_t place = price(table, symbol); place--;)
                put_bit((code >> place & 1) ^ $codes_inverted);
        }
        if (!is_match)
            continue;
        uint32_t is_far = distance > 1 << $near_bits;
        uint32_t repeats = $repeats && dice && distance == memory->distance;
        if (symbol == 271)
            put_field(model, 0, $long_bits, length - $shortest - 15);
        if ($repeats)
            put_field(model, 1, 1, repeats);
        if (!repeats) {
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

/* Appends the chunk that is in `payload`. */
static uint8_t *put_chunk(uint8_t *to, uint32_t method, uint32_t filter, uint32_t resets,
                          uint32_t is_last, uint32_t size, uint32_t coded)
{
    uint32_t is_full = size == 256 && (!dice || roll(2));
    *to++ = method_codes[method] << $method_at | filter_codes[filter] << $filter_at |
            (is_last == $last_value) << $last_at | resets << $reset_at | is_full << $full_at;
    if (!is_full)
        *to++ = $size_form == 0 ? size - 1 : $size_form == 1 ? 256 - size : size;
    return (uint8_t *)memcpy(to, payload, coded) + coded;
}

/* Returns the size of the chunks. RESIDUES takes the matches that TEXT found just before. */
static uint32_t plain_chunks(uint8_t *chunks, const uint8_t *asset, uint32_t total, uint32_t method,
                             uint32_t filter)
{
    static struct memory memory;
    struct parse parse;
    uint8_t *to = chunks;
    uint32_t is_huffman = method != STORED && method != RANGED, table = is_huffman * (method - TEXT);
    for (uint32_t done = 0, size; done < total; done += size) {
        uint32_t start = START + done, resets = without & STATE && done;
        size = total - done < 256 ? total - done : 256;
        if (method == RANGED && (resets || !done))
            forget(&memory, 0);
        if (!apply_filter(filter, table, window + start, asset + done, size))
            return NEVER;
        if (method == TEXT)
            link_matches(start, start + size, filter == COLOURED), find_matches(start, start + size);
        if (is_huffman)
            find_parse(&parse, table, start, size);
        uint32_t coded = code_chunk(&memory, method, is_huffman ? &parse : 0, window + start, size);
        if (coded == NEVER)
            return NEVER;
        if ($trimming && method == STORED && done + size == total && !(without & BARE_END))
            while (coded && (filter == COLOURED ? asset[done + coded - 1] == *palette : !payload[coded - 1]))
                coded--;
        to = put_chunk(to, method, filter, resets, done + size == total, size, coded);
        if ($window_is_restored)
            memcpy(window + start, asset + done, size);
    }
    return to - chunks;
}

static uint32_t shortest_chunks(uint8_t *chunks, const uint8_t *asset, uint32_t total)
{
    static uint8_t other[4096];
    uint32_t least = NEVER;
    for (uint32_t filter = 0; filter <= FILTERS + $has_palette; filter++) {
        if (filter && without & FIRST_FILTER << (filter - 1))
            continue;
        uint32_t first = !filter || ($trimming && !(without & TRIMMING)) ? STORED : TEXT;
        for (uint32_t method = first; method < RANGED + !filter; method++) {
            static const uint32_t lacks[] = {0, HUFFMAN, HUFFMAN | RESIDUES, RANGE};
            uint32_t size = without & lacks[method] ? NEVER
                                                    : plain_chunks(other, asset, total, method, filter);
            if (size < least)
                memcpy(chunks, other, least = size);
        }
    }
    return least;
}

static uint32_t wild_chunks(uint8_t *chunks, const uint8_t *asset, uint32_t total, uint32_t usual,
                            int slips)
{
    static struct memory memory, before;
    struct parse parse;
    uint8_t *to = chunks;
    forget(&memory, 1);
    for (uint32_t done = 0, size; done < total; done += size) {
        uint32_t start = START + done, resets = !roll(4), method = roll(8) ? TEXT + roll(3) : STORED;
        uint32_t filter = roll(8) ? usual : roll(FILTERS + 1);
        size = roll(2) ? 1 + roll(total < 256 ? total : 256) : 256;
        size = size < total - done ? size : total - done;
        if (resets)
            forget(&memory, $reset_forgets);
        if (!apply_filter(filter, 0, window + start, asset + done, size))
            apply_filter(filter = 0, 0, window + start, asset + done, size);
        link_matches(start, start + size, 0);
        roll_parse(&parse, method, start, size, memory.distance, slips);
        if (method == RANGED)
            before = memory;
        uint32_t coded = code_chunk(&memory, method, &parse, window + start, size);
        if (coded == NEVER)
            memory = before, coded = code_chunk(&memory, method = STORED, 0, window + start, size);
        to = put_chunk(to, method, filter, resets, done + size == total, size, coded);
        if ($window_is_restored)
            memcpy(window + start, asset + done, size);
    }
    return to - chunks;
}

/* With `seed`, most chunks get the filter `usual`, and `file` needs room for 4,096 bytes. */
int pack(const uint8_t *context, const uint8_t *asset, uint32_t total, uint8_t *file,
         uint32_t handicaps, uint32_t seed, uint32_t usual, int slips)
{
    static const uint8_t magic[] = {$magic};
    uint8_t *to = (uint8_t *)memcpy(file, magic, sizeof magic) + sizeof magic;
    without = handicaps, dice = seed;
    memcpy(window + $history_is_first * $history_bytes, dictionary, $dictionary_bytes);
    memcpy(window + !$history_is_first * $dictionary_bytes, context + $history_at, $history_bytes);
    choose_entries(0), choose_entries(1);
    to += seed ? wild_chunks(to, asset, total, usual, slips) : shortest_chunks(to, asset, total);
    if ($bare_end && !(without & BARE_END) && !seed)
        return to - file;
    uint32_t sum = checksum(asset, total);
    to[!$sum_is_big] = sum >> 8, to[$sum_is_big] = sum;
    return to + 2 - file;
}
