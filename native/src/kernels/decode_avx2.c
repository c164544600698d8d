/* base64, yEnc and the searches on AVX2. */
#include "kernels/base64_lines.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))
#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define EQUAL(bytes, value) _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(value))
#define MASK(bytes) ((uint32_t)_mm256_movemask_epi8(bytes))
#define TABLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* For each mask of sixteen bytes, the shuffle that brings those not in it to the front. The last
   byte need not move, so it has no bit. Few masks occur, and those stay in the cache. */
static _Alignas(64) uint8_t keep_orders[1 << 15][16];

void db_avx2_init(void) {
    for (int at = 0; at < 16; at++) keep_orders[0][at] = at;
    for (int mask = 1; mask < 1 << 15; mask++) {
        /* As without its lowest bit, but for that byte. */
        const uint8_t *longer = keep_orders[mask & (mask - 1)];
        for (int at = 0, gap = __builtin_ctz(mask); at < 15; at++)
            keep_orders[mask][at] = longer[at + (at >= gap)];
    }
}

/* Without a branch for "nothing dropped", which on yEnc would be a coin toss. */
static inline AVX2 uint8_t *store_kept(uint8_t *write, __m256i bytes, uint32_t dropped) {
    __m256i order = _mm256_loadu2_m128i((const __m128i *)keep_orders[dropped >> 16 & 0x7fff],
                                        (const __m128i *)keep_orders[dropped & 0x7fff]);
    bytes = _mm256_shuffle_epi8(bytes, order);
    _mm_storeu_si128((__m128i *)write, _mm256_castsi256_si128(bytes));
    _mm_storeu_si128((__m128i *)(write + 16 - _mm_popcnt_u64(dropped & 0xffff)),
                     _mm256_extracti128_si256(bytes, 1));
    return write + (32 - _mm_popcnt_u64(dropped));
}

/* The values of base64 letters. `validity` is zero at any other byte. */
static inline AVX2 __m256i base64_values(__m256i bytes, __m256i *validity) {
    __m256i rows = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
    *validity = _mm256_and_si256(_mm256_shuffle_epi8(TABLE(ROW_BITS), rows),
                                 _mm256_shuffle_epi8(TABLE(VALID_ROWS), bytes));
    return _mm256_add_epi8(
        bytes, _mm256_shuffle_epi8(TABLE(SHIFTS), _mm256_add_epi8(rows, EQUAL(bytes, '/'))));
}

/* Writes the 24 bytes that 32 values stand for. */
static inline AVX2 void store_packed(uint8_t *out, __m256i values) {
    __m256i pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x0140));
    __m256i words = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x00011000));
    words = _mm256_shuffle_epi8(words, TABLE(PACKED_ORDER));
    words = _mm256_permutevar8x32_epi32(words, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
    _mm256_storeu_si256((__m256i *)out, words);
}

AVX2 size_t db_base64_sextets_avx2(const uint8_t *in, size_t size, uint8_t **out) {
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + 32 <= size; at += 32) {
        __m256i bytes = LOAD(in + at), validity, values = base64_values(bytes, &validity);
        uint32_t others = MASK(EQUAL(validity, 0));
        if (others != MASK(_mm256_or_si256(EQUAL(bytes, '\r'), EQUAL(bytes, '\n')))) break;
        write = store_kept(write, values, others);
    }
    *out = write;
    return at + db_base64_sextets_portable(in + at, size - at, out);
}

AVX2 void db_base64_pack_avx2(const uint8_t *sextets, size_t quads, uint8_t *out) {
    for (; quads >= 8; quads -= 8, sextets += 32, out += 24) store_packed(out, LOAD(sextets));
    db_base64_pack_portable(sextets, quads, out);
}

/* Decodes 32 letters, and returns their validity. */
static inline AVX2 __m256i decode_letters(const uint8_t *in, uint8_t *out) {
    __m256i validity;
    store_packed(out, base64_values(LOAD(in), &validity));
    return validity;
}

static inline AVX2 bool decode_line(const uint8_t *in, line_shape shape, uint8_t *out) {
    const size_t last = shape.letters - 32, middle = DB_MIN(last, 32);
    __m256i validity = decode_letters(in, out);
    validity = _mm256_min_epu8(validity, decode_letters(in + middle, out + middle / 4 * 3));
    validity = _mm256_min_epu8(validity, decode_letters(in + last, out + last / 4 * 3));
    return !MASK(EQUAL(validity, 0)) && ends_like(in, shape);
}

AVX2 size_t db_base64_lines_avx2(const uint8_t *in, size_t size, uint8_t **out) {
    line_shape shape;
    if (!measure_line(in, size, &shape)) return 0;
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + shape.stride <= size && decode_line(in + at, shape, write); at += shape.stride) {
        PREFETCH(in + at);
        PREFETCH(in + at + 64);
        write += shape.letters / 4 * 3;
    }
    *out = write;
    return at;
}

typedef struct {
    __m256i decoded, alarms;
    uint32_t dropped;
} yenc_vector;

/* `before` holds the byte before each of `bytes`. */
static inline AVX2 yenc_vector decode_yenc(__m256i bytes, __m256i before) {
    /* Indexed by the low nibble of min(byte, '.'). Only the byte itself equals its entry. */
    const __m256i drops = TABLE(1, 0, 0, 0, 0, 0, 0, 0, 0, 0, '\n', 0, 0, '\r', '=', 0);
    __m256i dropped = _mm256_cmpeq_epi8(
        _mm256_shuffle_epi8(drops, _mm256_min_epu8(bytes, _mm256_set1_epi8('.'))), bytes);
    __m256i escaped = EQUAL(before, '=');
    __m256i dots = _mm256_and_si256(EQUAL(before, '\n'), EQUAL(bytes, '.'));
    __m256i alarms = _mm256_blendv_epi8(dots, _mm256_or_si256(dropped, EQUAL(bytes, 'y')), escaped);
    __m256i shift = _mm256_blendv_epi8(_mm256_set1_epi8(42), _mm256_set1_epi8(42 + 64), escaped);
    return (yenc_vector){_mm256_sub_epi8(bytes, shift), alarms, MASK(dropped)};
}

AVX2 size_t db_yenc_avx2(const uint8_t *in, size_t size, uint8_t **out) {
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + 64 <= size; at += 64) {
        PREFETCH(in + at);
        __m256i bytes = LOAD(in + at);
        /* The first byte has none before it. */
        __m256i before =
            __builtin_expect(at != 0, 1)
                ? LOAD(in + at - 1)
                : _mm256_alignr_epi8(bytes, _mm256_permute2x128_si256(bytes, bytes, 0x08), 15);
        yenc_vector first = decode_yenc(bytes, before);
        yenc_vector second = decode_yenc(LOAD(in + at + 32), LOAD(in + at + 31));
        if (MASK(_mm256_or_si256(first.alarms, second.alarms))) break;
        write = store_kept(write, first.decoded, first.dropped);
        write = store_kept(write, second.decoded, second.dropped);
    }
    *out = write;
    return db_yenc_finish(in, size, at, out);
}

AVX2 size_t db_find_byte_avx2(const uint8_t *in, size_t size, uint8_t a, uint8_t b) {
    size_t at = 0;
    for (; at + 32 <= size; at += 32) {
        __m256i bytes = LOAD(in + at);
        uint32_t found = MASK(_mm256_or_si256(EQUAL(bytes, a), EQUAL(bytes, b)));
        if (found) return at + _tzcnt_u32(found);
    }
    return at + db_find_byte_portable(in + at, size - at, a, b);
}

AVX2 size_t db_find_line_avx2(const uint8_t *in, size_t size, uint8_t a, uint8_t b) {
    size_t at = 0;
    for (; at + 33 <= size; at += 32) {
        __m256i next = LOAD(in + at + 1), wanted = _mm256_or_si256(EQUAL(next, a), EQUAL(next, b));
        uint32_t found = MASK(_mm256_and_si256(EQUAL(LOAD(in + at), '\n'), wanted));
        if (found) return at + 1 + _tzcnt_u32(found);
    }
    return at + db_find_line_portable(in + at, size - at, a, b);
}
#endif
