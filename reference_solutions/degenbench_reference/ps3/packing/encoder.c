/* An encoder. It tries each filter with each coder on the whole asset, and parses optimally. */

#include <stdint.h>
#include <string.h>

#define PK_COUNT(array) (sizeof array / sizeof *array)
enum { PK_ADD, PK_XOR, PK_SLOPE, PK_MEAN, PK_BIG, PK_LITTLE, PK_NONE, PK_PALETTE };
enum { PK_HUGE = 1 << 24, PK_START = $window_bytes };

/* A symbol without a code has the length 0. */
static const struct pk_code { uint8_t flips, length[512]; uint16_t bits[512]; } pk_codes[] = {
    $codes
};
static const struct pk_filter { uint8_t flips, predictor, stride, grain; } pk_filters[] = {
    {0, PK_NONE}, $filters, {$palette_flips, PK_PALETTE}
};
static const uint16_t pk_sums[256] = $sums;
static const uint8_t pk_magic[] = $magic, pk_palette[256] = $palette;
static uint8_t pk_before[PK_START + 1] = $window;

/* Under the palette it holds colours, since any byte of the right colour is a match. */
static uint8_t pk_window[PK_START + 1024];
/* The longest match at each byte of the asset: among the near ones, and among all. */
static struct pk_match { uint16_t length, distance; } pk_found[1024][2];
/* `extra` follows the symbol 271. */
struct pk_token { uint16_t covers, symbol, extra, distance; };

static struct { uint32_t size; uint8_t bytes[4096]; } pk_try;
static uint16_t pk_chances[128 + (256 << $context_bits)];
static uint64_t pk_low;
static uint32_t pk_span, pk_bits;

static void pk_filter(const struct pk_filter *filter, uint8_t *to, const uint8_t *from, int size)
{
    memcpy(to, from, size);
    if (filter->predictor >= PK_NONE)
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

static void pk_find(int start, int end)
{
    static uint16_t chain[PK_START + 1024];
    uint16_t head[256] = {0};
    for (int i = 0; i < end; i++) {
        const uint8_t *here = pk_window + i;
        chain[i] = head[*here], head[*here] = i + 1;
        if (i < start)
            continue;
        struct pk_match *found = pk_found[i - PK_START], best = found[0] = (struct pk_match){0, 0};
        for (int link = chain[i]; link && i + best.length < end; link = chain[link - 1]) {
            int distance = i + 1 - link, length = 0;
            if (distance > 1 << $far_bits)
                break;
            if (here[best.length] == here[best.length - distance])
                while (i + length < end && here[length] == here[length - distance])
                    length++;
            if (length > best.length)
                best = found[distance > 1 << $near_bits] = (struct pk_match){length, distance};
        }
        found[1] = best;
    }
}

/* A shortest path over the chunk's bytes, whose edges cost what the code takes for them.
   Returns whether there is one. */
static int pk_parse(struct pk_token *tokens, const struct pk_code *code, int is_coloured, int start,
                    int size)
{
    struct pk_way { uint32_t cost; struct pk_token token; } node[257], literal[256], match[2][257];
    for (int i = 0; i <= 256; i++)
        node[i].cost = literal[i & 255].cost = match[0][i].cost = PK_HUGE;
    for (int symbol = 0; symbol < 512; symbol++)
        for (int extra = 0; code->length[symbol] && extra < (symbol == 271 ? 1 << $long_bits : 1); extra++) {
            uint32_t cost = code->length[symbol] + (symbol == 271) * $long_bits;
            struct pk_way *way = symbol > 255 ? match[0] + ((symbol + $shortest + extra) & 255)
                                              : literal + (is_coloured ? pk_palette[symbol] : symbol);
            if (cost < way->cost)
                *way = (struct pk_way){cost, {1, symbol, extra, 0}};
        }
    /* The second row is for a match that ends the chunk. */
    match[1][256] = match[0][256];
    for (int n = 255; n; n--)
        match[1][n] = $is_clipped && match[1][n + 1].cost < match[0][n].cost ? match[1][n + 1] : match[0][n];
    node[0].cost = 0;
    for (int i = 0; i < size; i++) {
        const struct pk_match *found = pk_found[start - PK_START + i];
        const struct pk_way *way = literal + pk_window[start + i];
        if (node[i].cost + way->cost < node[i + 1].cost)
            node[i + 1] = (struct pk_way){node[i].cost + way->cost, way->token};
        for (int n = 1; n <= found[1].length; n++) {
            int is_far = n > found[0].length;
            way = match[i + n == size] + n;
            uint32_t cost = node[i].cost + way->cost + $repeats + 1 + (is_far ? $far_bits : $near_bits);
            if (cost < node[i + n].cost)
                node[i + n] = (struct pk_way){
                    cost, {n, way->token.symbol, way->token.extra, found[is_far].distance}};
        }
    }
    if (node[size].cost >= PK_HUGE)
        return 0;
    for (int i = size; i > 0; i -= node[i].token.covers)
        tokens[i - node[i].token.covers] = node[i].token;
    return 1;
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
    uint32_t chance = pk_chances[index], part = (pk_span >> $precision) * chance;
    if (bit == $lower_bit)
        pk_span = part, chance += ((1 << $precision) - chance) >> $rate;
    else
        pk_low += part + !$carries, pk_span -= part + !$carries, chance -= chance >> $rate;
    pk_chances[index] = chance;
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

static void pk_field(int width, int value)
{
    for (int i = 0; i < width; i++)
        pk_raw(value >> ($low_bit_first ? i : width - 1 - i) & 1);
}

static void pk_huffman(const struct pk_code *code, const struct pk_token *tokens, int size)
{
    pk_try.size = pk_bits = 0;
    for (const struct pk_token *token = tokens; token < tokens + size; token += token->covers) {
        int is_far = token->distance > 1 << $near_bits;
        for (int left = code->length[token->symbol]; left--;)
            pk_raw(code->bits[token->symbol] >> left & 1);
        if (!token->distance)
            continue;
        pk_field(token->symbol == 271 ? $long_bits : 0, token->extra);
        pk_field($repeats, 0);
        pk_field(1, is_far == $far_value);
        pk_field(is_far ? $far_bits : $near_bits, token->distance - 1);
    }
}

/* Returns whether the payload's size fits its byte. */
static int pk_range(const uint8_t *data, int size)
{
    pk_try.size = 1, pk_low = 0, pk_span = -1;
    for (int i = 0; i < size; i++) {
        int tree = 128 + 256 * (i ? data[i - 1] >> (8 - $context_bits) : 0), path = data[i] + 256;
        pk_decision(0, 0);
        for (int left = 8; left; left--)
            pk_decision(tree + (path >> left), path >> (left - 1) & 1);
    }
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
    return pk_try.size <= 256;
}

/* Returns whether the palette, if it is used, has all of the colours. */
static int pk_store(const uint8_t *data, int size, int is_coloured, int is_last)
{
    int16_t index[256];
    memset(index, -1, sizeof index);
    for (int byte = 255; byte >= 0; byte--)
        index[is_coloured ? pk_palette[byte] : byte] = byte;
    for (pk_try.size = 0; pk_try.size < size; pk_try.size++) {
        if (index[data[pk_try.size]] < 0)
            return 0;
        pk_try.bytes[pk_try.size] = index[data[pk_try.size]];
    }
    while ($is_filled && is_last && pk_try.size && !pk_try.bytes[pk_try.size - 1])
        pk_try.size--;
    return 1;
}

static void pk_look(int start, const uint8_t *bytes, int size, int is_coloured)
{
    for (int i = 0; i < size; i++)
        pk_window[start + i] = is_coloured ? pk_palette[bytes[i]] : bytes[i];
}

/* Returns the size of the chunks. Without a code, `flips` says whether they are stored or ranged. */
static int pk_chunks(uint8_t *file, const uint8_t *asset, int total, const struct pk_filter *filter,
                     const struct pk_code *code, int flips)
{
    struct pk_token tokens[256];
    int used = 0, is_coloured = filter->predictor == PK_PALETTE;
    pk_look(0, pk_before, PK_START, is_coloured);
    for (unsigned i = 0; !code && i < PK_COUNT(pk_chances); i++)
        pk_chances[i] = 1 << ($precision - 1);
    for (int done = 0; done < total; done += 256) {
        int size = total - done < 256 ? total - done : 256, more = done + size < total;
        int start = PK_START + done;
        pk_filter(filter, pk_window + start, asset + done, size);
        if (code == pk_codes)
            pk_find(start, start + size);
        if (code ? !pk_parse(tokens, code, is_coloured, start, size) : flips && !pk_range(asset + done, size))
            return PK_HUGE;
        if (code)
            pk_huffman(code, tokens, size);
        else if (!flips && !pk_store(pk_window + start, size, is_coloured, !more))
            return PK_HUGE;
        if ($window_is_restored)
            pk_look(start, asset + done, size, is_coloured);
        file[used++] = $tag ^ flips ^ filter->flips ^ more * $more ^ (size == 256) * $full;
        if (size < 256)
            file[used++] = $size_sign * size + $size_bias;
        memcpy(file + used, pk_try.bytes, pk_try.size);
        used += pk_try.size;
    }
    return used;
}

int encode(const uint8_t *context, const uint8_t *asset, unsigned size, uint8_t *file, unsigned room)
{
    uint8_t other[4096], *chunks = file + sizeof pk_magic;
    memcpy(file, pk_magic, sizeof pk_magic);
    memcpy(pk_before + $history_in, context + $history_from, $history_bytes);
    int used = pk_chunks(chunks, asset, size, pk_filters, 0, 0), again;
    if ((again = pk_chunks(other, asset, size, pk_filters, 0, $ranged)) < used)
        memcpy(chunks, other, used = again);
    /* The matches that are found for the first code serve the others too. */
    for (unsigned f = 0; f < PK_COUNT(pk_filters) - !$palette_flips; f++) {
        if ($is_filled && (again = pk_chunks(other, asset, size, pk_filters + f, 0, 0)) < used)
            memcpy(chunks, other, used = again);
        for (const struct pk_code *code = pk_codes; code < pk_codes + PK_COUNT(pk_codes); code++)
            if ((again = pk_chunks(other, asset, size, pk_filters + f, code, code->flips)) < used)
                memcpy(chunks, other, used = again);
    }
    if ($may_end_bare)
        return sizeof pk_magic + used;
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

