/* base64, yEnc and the searches on AVX2. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))
#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define EQUAL(bytes, value) _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(value))
#define MASK(bytes) ((uint32_t)_mm256_movemask_epi8(bytes))
#define TABLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

/* For each mask of eight bytes, the shuffle that brings the kept ones to the front. */
static uint8_t keep_orders[256][8];

void db_avx2_init(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (mask >> bit & 1) keep_orders[mask][count++] = bit;
}

static inline AVX2 uint8_t *store_kept(uint8_t *write, __m256i bytes, uint32_t kept) {
    if (kept == UINT32_MAX) {
        _mm256_storeu_si256((__m256i *)write, bytes);
        return write + 32;
    }
    __m128i low = _mm256_castsi256_si128(bytes), high = _mm256_extracti128_si256(bytes, 1);
    const __m128i eighths[4] = {low, _mm_srli_si128(low, 8), high, _mm_srli_si128(high, 8)};
    for (int i = 0; i < 4; i++, kept >>= 8) {
        __m128i order = _mm_loadl_epi64((const __m128i *)keep_orders[kept & 0xff]);
        _mm_storel_epi64((__m128i *)write, _mm_shuffle_epi8(eighths[i], order));
        write += _mm_popcnt_u32(kept & 0xff);
    }
    return write;
}

AVX2 size_t db_base64_sextets_avx2(const uint8_t *in, size_t size, uint8_t **out) {
    /* Each high nibble has a bit (1: 0x2_, 2: 0x3_, 4: 0x4_ and 0x6_, 8: 0x5_ and 0x7_), and each
       low nibble the bits of those with which it makes a letter of the alphabet. */
    const __m256i row_bits = TABLE(0, 0, 1, 2, 4, 8, 4, 8, 0, 0, 0, 0, 0, 0, 0, 0);
    const __m256i valid_rows = TABLE(10, 14, 14, 14, 14, 14, 14, 14, 14, 14, 12, 5, 4, 4, 4, 5);
    /* By high nibble, with '/' moved down to row 1. */
    const __m256i shifts = TABLE(0, 63 - '/', 62 - '+', 52 - '0', -'A', -'A', 26 - 'a', 26 - 'a', 0,
                                 0, 0, 0, 0, 0, 0, 0);
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + 32 <= size; at += 32) {
        __m256i bytes = LOAD(in + at);
        __m256i rows = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(15));
        __m256i valid = _mm256_and_si256(_mm256_shuffle_epi8(row_bits, rows),
                                         _mm256_shuffle_epi8(valid_rows, bytes));
        uint32_t others = MASK(EQUAL(valid, 0));
        if (others != MASK(_mm256_or_si256(EQUAL(bytes, '\r'), EQUAL(bytes, '\n')))) break;
        __m256i shift = _mm256_shuffle_epi8(shifts, _mm256_add_epi8(rows, EQUAL(bytes, '/')));
        write = store_kept(write, _mm256_add_epi8(bytes, shift), ~others);
    }
    *out = write;
    return at + db_base64_sextets_portable(in + at, size - at, out);
}

AVX2 void db_base64_pack_avx2(const uint8_t *sextets, size_t quads, uint8_t *out) {
    const __m256i gather = TABLE(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1);
    for (; quads >= 8; quads -= 8, sextets += 32, out += 24) {
        __m256i pairs = _mm256_maddubs_epi16(LOAD(sextets), _mm256_set1_epi16(0x0140));
        __m256i words = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x00011000));
        words = _mm256_shuffle_epi8(words, gather);
        _mm_storeu_si128((__m128i *)out, _mm256_castsi256_si128(words));
        _mm_storeu_si128((__m128i *)(out + 12), _mm256_extracti128_si256(words, 1));
    }
    db_base64_pack_portable(sextets, quads, out);
}

AVX2 size_t db_yenc_avx2(const uint8_t *in, size_t size, uint8_t **out) {
    uint8_t *write = *out;
    __m256i earlier_escapes = _mm256_setzero_si256();
    uint32_t escape_carry = 0, line_carry = 0;
    size_t at = 0;
    for (; at + 32 <= size; at += 32) {
        __m256i bytes = LOAD(in + at), is_escape = EQUAL(bytes, '=');
        uint32_t escapes = MASK(is_escape), feeds = MASK(EQUAL(bytes, '\n'));
        uint32_t dropped = escapes | feeds | MASK(EQUAL(bytes, '\r'));
        uint32_t escaped = escapes << 1 | escape_carry, starts = feeds << 1 | line_carry;
        if ((escaped & dropped) | (starts & (escapes | MASK(EQUAL(bytes, '.'))))) break;
        __m256i is_escaped = _mm256_alignr_epi8(
            is_escape, _mm256_permute2x128_si256(earlier_escapes, is_escape, 0x21), 15);
        bytes = _mm256_sub_epi8(bytes, _mm256_and_si256(is_escaped, _mm256_set1_epi8(64)));
        write = store_kept(write, _mm256_sub_epi8(bytes, _mm256_set1_epi8(42)), ~dropped);
        earlier_escapes = is_escape, escape_carry = escapes >> 31, line_carry = feeds >> 31;
    }
    /* A final '=' or LF wrote nothing, so the portable kernel can take it again. */
    at -= escape_carry | line_carry;
    *out = write;
    return at + db_yenc_portable(in + at, size - at, out);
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
