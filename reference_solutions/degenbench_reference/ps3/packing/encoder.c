/* An encoder. Each chunk gets the best of several filters, parses and coders. */

#include <stdint.h>
#include <string.h>

#define PK_COUNT(array) (sizeof array / sizeof *array)
enum { PK_ADD, PK_XOR, PK_SLOPE, PK_MEAN, PK_BIG, PK_LITTLE };
enum { PK_LONGEST = $shortest + 14 + (1 << $long_bits), PK_HUGE = 1 << 24, PK_CLOSE_CALL = 6 };
/* The further on, the more a chunk teaches the range coder about the next. */
enum { PK_PLAIN, PK_RANGED, PK_RANGED_LITERALS };

static const struct pk_code { uint8_t flips, length[272]; uint16_t bits[272]; } pk_codes[] = {
    $codes
};
static const struct pk_filter { uint8_t flips, predictor, stride, grain; } pk_filters[] = {$filters};
static const uint16_t pk_sums[256] = $sums;
static const uint8_t pk_magic[] = $magic;
static uint8_t pk_window[$window_bytes + 1024] = $window;
static uint16_t pk_chain[$window_bytes + 1024];

struct pk_token { uint16_t length, distance; };

/* A coded chunk, and the state that it leaves. */
struct pk_chunk {
    uint32_t size, flips, way, distance;
    uint16_t chance[128 + (256 << $context_bits)];
    uint8_t bytes[4096];
};
static struct pk_chunk pk_state, pk_best, pk_try;
static uint64_t pk_low;
static uint32_t pk_span, pk_bits, pk_least[3], pk_favourite, pk_score;

static void pk_filter(const struct pk_filter *filter, uint8_t *to, const uint8_t *from, int size)
{
    memcpy(to, from, size);
    if (!filter)
        return;
    int n = filter->stride, kind = filter->predictor, end = size & -filter->grain;
    int high = kind == PK_LITTLE, low = !high;
    if (kind >= PK_BIG)
        for (int i = n; i < end; i += 2) {
            to[i + high] -= from[i + high - n] + (from[i + low] < from[i + low - n]);
            to[i + low] -= from[i + low - n];
        }
    else if (kind >= PK_SLOPE)
        for (int i = 2 * n; i < end; i++)
            to[i] -= kind == PK_SLOPE ? 2 * from[i - n] - from[i - 2 * n]
                                      : (from[i - n] + from[i - 2 * n] + 1) >> 1;
    else
        for (int i = n; i < end; i++)
            to[i] = kind == PK_XOR ? from[i] ^ from[i - n] : from[i] - from[i - n];
}

/* A shortest path over the chunk's bytes, whose edges cost what the code takes for them. */
static void pk_parse(struct pk_token *tokens, const uint8_t *price, int start, int size)
{
    struct { uint32_t cost; struct pk_token last; } node[257];
    for (int i = 1; i <= size; i++)
        node[i].cost = PK_HUGE;
    node[0].cost = 0, node[0].last.distance = pk_state.distance;
    for (int i = 0; i < size;) {
        const uint8_t *here = pk_window + start + i;
        int last = node[i].last.distance, reached = $shortest - 1, link = start + i + 1;
        int limit = size - i < PK_LONGEST ? size - i : PK_LONGEST;
        if (node[i].cost + price[*here] < node[i + 1].cost) {
            node[i + 1].cost = node[i].cost + price[*here];
            node[i + 1].last = (struct pk_token){1, last};
        }
        for (int depth = !($repeats && last <= start + i); depth <= 32 && reached < 32; depth++) {
            int distance = depth ? start + i + 1 - (link = pk_chain[link - 1]) : last, length = 0;
            if (!link || distance > 1 << $far_bits)
                break;
            while (length < limit && here[length] == here[length - distance])
                length++;
            uint32_t cost = node[i].cost + $repeats;
            if (!$repeats || distance != last)
                cost += distance > 1 << $near_bits ? 1 + $far_bits : 1 + $near_bits;
            for (; reached < length; reached++) {
                int beyond = reached + 1 - $shortest, to = i + reached + 1;
                uint32_t all = cost + (beyond > 14 ? price[271] + $long_bits : price[256 + beyond]);
                if (all < node[to].cost)
                    node[to].cost = all, node[to].last = (struct pk_token){reached + 1, distance};
            }
        }
        i += reached < 32 ? 1 : reached;
    }
    for (int i = size; i > 0; i -= node[i].last.length)
        tokens[i - node[i].last.length] = node[i].last;
}

static void pk_shift(void)
{
    for (uint8_t *digit = pk_try.bytes + pk_try.size; pk_low >> 32 && !++*--digit;)
        ;
    pk_try.bytes[pk_try.size++] = pk_low >> 24;
    pk_low = (uint32_t)(pk_low << 8), pk_span = pk_span << 8 | ($carries ? 0 : 255);
}

static void pk_decision(int index, int bit)
{
    uint32_t chance = pk_try.chance[index], part = (pk_span >> $precision) * chance;
    if (bit == $lower_bit)
        pk_span = part, chance += ((1 << $precision) - chance) >> $rate;
    else
        pk_low += part + !$carries, pk_span -= part + !$carries, chance -= chance >> $rate;
    pk_try.chance[index] = chance;
    while (($carries ? pk_span : pk_low ^ (pk_low + pk_span)) < 1 << 24)
        pk_shift();
}

static void pk_raw(int bit)
{
    if (pk_bits % 8 == 0)
        pk_try.bytes[pk_try.size++] = 0;
    pk_try.bytes[pk_bits / 8] |= bit << ($low_bit_first ? pk_bits % 8 : 7 - pk_bits % 8);
    pk_bits++;
}

static void pk_field(const struct pk_code *code, int field, int width, int value)
{
    for (int i = 0; i < width; i++) {
        int place = code && $low_bit_first ? i : width - 1 - i;
        code ? pk_raw(value >> place & 1) : pk_decision(32 + 16 * field + place, value >> place & 1);
    }
}

static void pk_consider(int flips, uint32_t way)
{
    uint32_t score = pk_try.size + (way < pk_favourite ? PK_CLOSE_CALL + 1 : 0);
    if (pk_try.size < pk_least[way])
        pk_least[way] = pk_try.size;
    if (score >= pk_score || pk_try.size > 256)
        return;
    pk_score = score, pk_best.size = pk_try.size, pk_best.flips = flips, pk_best.way = way;
    pk_best.distance = pk_try.distance;
    memcpy(pk_best.bytes, pk_try.bytes, pk_try.size);
    if (way != PK_PLAIN)
        memcpy(pk_best.chance, pk_try.chance, sizeof pk_try.chance);
}

/* With the range coder unless there is a code, and as literals unless there are tokens. */
static void pk_code(const struct pk_code *code, const struct pk_token *tokens, const uint8_t *data,
                    int size, int flips)
{
    if (!code)
        memcpy(pk_try.chance, pk_state.chance, sizeof pk_try.chance);
    pk_try.size = !code, pk_try.distance = pk_state.distance, pk_low = pk_bits = 0, pk_span = -1;
    for (int i = 0, after_match = 0; i < size;) {
        struct pk_token token = tokens ? tokens[i] : (struct pk_token){1, 0};
        int is_match = token.length > 1, beyond = token.length - $shortest;
        int symbol = is_match ? 256 + (beyond > 14 ? 15 : beyond) : data[i];
        if (code)
            for (int left = code->length[symbol]; left--;)
                pk_raw(code->bits[symbol] >> left & 1);
        else {
            int tree = is_match ? 16 : 128 + 256 * (i ? data[i - 1] >> (8 - $context_bits) : 0);
            int path = is_match ? symbol - 240 : symbol + 256;
            pk_decision(after_match, is_match);
            for (int left = is_match ? 4 : 8; left; left--)
                pk_decision(tree + (path >> left), path >> (left - 1) & 1);
        }
        i += token.length, after_match = is_match;
        if (!is_match)
            continue;
        int is_repeat = $repeats && token.distance == pk_try.distance;
        int is_near = token.distance <= 1 << $near_bits;
        pk_field(code, 0, beyond > 14 ? $long_bits : 0, beyond - 15);
        pk_field(code, 1, $repeats, is_repeat);
        pk_field(code, 2, !is_repeat, is_near != $far_value);
        pk_field(code, 3 + is_near, is_repeat ? 0 : is_near ? $near_bits : $far_bits, token.distance - 1);
        pk_try.distance = token.distance;
    }
    if (!code) {
        /* The number in the final range that ends with the most zeros. */
        for (uint64_t grain = 1ull << 32, rounded; $is_padded && grain > 1; grain >>= 8)
            if ((rounded = (pk_low + grain - 1) & -grain) < pk_low + pk_span + !$carries) {
                pk_low = rounded;
                break;
            }
        for (int i = 0; i < 4; i++)
            pk_shift();
        while ($is_padded && pk_try.size > 1 && !pk_try.bytes[pk_try.size - 1])
            pk_try.size--;
        pk_try.bytes[0] = pk_try.size - 1;
    }
    pk_consider(flips ^ (code ? code->flips : $ranged), code ? PK_PLAIN : PK_RANGED + !tokens);
}

static void pk_with_filter(const struct pk_filter *filter, const uint8_t *data, int start, int size)
{
    uint8_t *filtered = pk_window + start;
    uint16_t head[1024] = {0};
    struct pk_token tokens[256];
    int flips = filter ? filter->flips : 0;
    pk_filter(filter, filtered, data, size);
    for (int i = 0; i < start + size; i++) {
        uint16_t *slot = head + ((pk_window[i] * 37 ^ pk_window[i + (i + 1 < start + size)]) & 1023);
        pk_chain[i] = *slot, *slot = i + 1;
    }
    memcpy(pk_try.bytes, filtered, pk_try.size = size);
    pk_try.distance = pk_state.distance;
    pk_consider(flips, PK_PLAIN);
    for (const struct pk_code *code = pk_codes; code < pk_codes + PK_COUNT(pk_codes); code++) {
        pk_parse(tokens, code->length, start, size);
        pk_code(code, tokens, filtered, size, flips);
        pk_code(0, tokens, filtered, size, flips);
    }
    pk_code(0, 0, filtered, size, flips);
}

static void pk_choose(const uint8_t *data, int start, int size)
{
    uint32_t costs[PK_COUNT(pk_filters)], least = PK_HUGE;
    for (unsigned f = 0; f < PK_COUNT(pk_filters); f++) {
        pk_filter(pk_filters + f, pk_window + start, data, size);
        costs[f] = PK_HUGE;
        for (unsigned c = 0; c < PK_COUNT(pk_codes); c++) {
            uint32_t cost = 0;
            for (int i = 0; i < size; i++)
                cost += pk_codes[c].length[pk_window[start + i]];
            costs[f] = cost < costs[f] ? cost : costs[f];
        }
        least = costs[f] < least ? costs[f] : least;
    }
    pk_score = pk_least[PK_RANGED] = pk_least[PK_RANGED_LITERALS] = PK_HUGE;
    pk_with_filter(0, data, start, size);
    for (unsigned f = 0; f < PK_COUNT(pk_filters); f++)
        if (costs[f] == least)
            pk_with_filter(pk_filters + f, data, start, size);
}

/* Returns the size of the chunks. `was_close` marks each way that only just lost one. */
static int pk_chunks(uint8_t *file, const uint8_t *asset, int total, int *was_close)
{
    int used = 0;
    pk_state.distance = $first_distance;
    for (unsigned i = 0; i < PK_COUNT(pk_state.chance); i++)
        pk_state.chance[i] = 1 << ($precision - 1);
    for (int done = 0; done < total; done += 256) {
        int size = total - done < 256 ? total - done : 256, more = done + size < total;
        const struct pk_filter *filter = 0;
        uint32_t filter_bits = 0;
        pk_choose(asset + done, $window_bytes + done, size);
        for (unsigned f = 0; f < PK_COUNT(pk_filters); f++)
            filter_bits |= pk_filters[f].flips;
        for (unsigned f = 0; f < PK_COUNT(pk_filters) && !$window_is_restored; f++)
            if (pk_filters[f].flips == (pk_best.flips & filter_bits))
                filter = pk_filters + f;
        pk_filter(filter, pk_window + $window_bytes + done, asset + done, size);
        pk_state.distance = pk_best.distance;
        if (pk_best.way != PK_PLAIN)
            memcpy(pk_state.chance, pk_best.chance, sizeof pk_best.chance);
        for (uint32_t way = pk_best.way + 1; more && way <= PK_RANGED_LITERALS; way++)
            was_close[way] |= pk_least[way] <= pk_best.size + PK_CLOSE_CALL;
        file[used++] = $tag ^ pk_best.flips ^ more * $more ^ (size == 256) * $full;
        if (size < 256)
            file[used++] = $size_sign * size + $size_bias;
        memcpy(file + used, pk_best.bytes, pk_best.size);
        used += pk_best.size;
    }
    return used;
}

int encode(const uint8_t *context, const uint8_t *asset, unsigned size, uint8_t *file, unsigned room)
{
    uint8_t other[1100], *chunks = file + sizeof pk_magic;
    int was_close[3] = {0};
    memcpy(file, pk_magic, sizeof pk_magic);
    memcpy(pk_window + $history_in, context + $history_from, $history_bytes);
    pk_favourite = PK_PLAIN;
    int used = pk_chunks(chunks, asset, size, was_close);
    while (++pk_favourite <= PK_RANGED_LITERALS) {
        int again = was_close[pk_favourite] ? pk_chunks(other, asset, size, was_close) : used;
        if (again < used)
            memcpy(chunks, other, used = again);
    }
    uint8_t high = $first_sum >> 8, low = $first_sum & 255;
    for (unsigned i = 0; i < size; i++) {
        uint16_t entry = pk_sums[asset[i] ^ ($is_reflected ? low : high)];
        if (!$is_crc)
            low = (low + asset[i]) % $modulus, high = (high + low) % $modulus;
        else if ($is_reflected)
            low = high ^ entry, high = entry >> 8;
        else
            high = low ^ entry >> 8, low = entry;
    }
    chunks[used + $sum_is_big] = low, chunks[used + !$sum_is_big] = high;
    return sizeof pk_magic + used + 2;
}

