/* base64 and SHA-256 in one loop. SHA-256 mostly waits on its own rounds, so a line decoded between
   two blocks is nearly free. All is 128 bits wide: with a wider register in use, each SHA
   instruction is a hundred times slower on Zen 3. */
#include "kernels/base64_lines.h"

#if defined(__x86_64__)
#include "kernels/shani.h"

/* Decodes 16 letters. The result is zero at any other byte. */
SHANI_STEP __m128i decode_letters(const uint8_t *in, uint8_t *out) {
    __m128i bytes = _mm_loadu_si128((const __m128i *)in);
    __m128i rows = _mm_and_si128(_mm_srli_epi16(bytes, 4), _mm_set1_epi8(15));
    __m128i moved = _mm_add_epi8(rows, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('/')));
    __m128i values = _mm_add_epi8(bytes, _mm_shuffle_epi8(_mm_setr_epi8(SHIFTS), moved));
    __m128i pairs = _mm_maddubs_epi16(values, _mm_set1_epi16(0x0140));
    __m128i words = _mm_madd_epi16(pairs, _mm_set1_epi32(0x00011000));
    _mm_storeu_si128((__m128i *)out, _mm_shuffle_epi8(words, _mm_setr_epi8(PACKED_ORDER)));
    return _mm_and_si128(_mm_shuffle_epi8(_mm_setr_epi8(ROW_BITS), rows),
                         _mm_shuffle_epi8(_mm_setr_epi8(VALID_ROWS), bytes));
}

/* Decodes a line; with `block`, its five pieces go between the rounds that hash that. */
SHANI_STEP bool decode_line(const uint8_t *in, line_shape shape, uint8_t *out, shani_state *sum,
                            const uint8_t *block) {
    __m128i validity = _mm_set1_epi8(-1), words[4];
    shani_state working = sum ? *sum : (shani_state){0};
#pragma GCC unroll 16
    for (size_t i = 0; i < 16; i++) {
        if (sum) shani_rounds(i, &working, words, block);
        if (i % 3 != 1) continue;
        size_t at = i < 9 ? i / 3 * 16 : DB_MIN(i / 3 * 16, shape.letters - 16);
        validity = _mm_min_epu8(validity, decode_letters(in + at, out + at / 4 * 3));
    }
    if (sum) *sum = shani_add(*sum, working);
    return !_mm_movemask_epi8(_mm_cmpeq_epi8(validity, _mm_setzero_si128())) &&
           ends_like(in, shape);
}

SHANI size_t db_base64_lines_hashing_shani(const uint8_t *in, size_t size, uint8_t **out,
                                           uint32_t state[8], const uint8_t **hashed) {
    /* A block that is read as soon as it is written would stall on the overlapping stores. */
    enum { LAG = 256 };
    line_shape shape;
    if (!measure_line(in, size, &shape)) return 0;
    shani_state loaded = shani_load(state);
    const uint8_t *next = *hashed;
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + shape.stride <= size; at += shape.stride, write += shape.letters / 4 * 3) {
        PREFETCH(in + at);
        PREFETCH(in + at + 64);
        bool is_whole;
        if (write - next < LAG) is_whole = decode_line(in + at, shape, write, NULL, NULL);
        else is_whole = decode_line(in + at, shape, write, &loaded, next), next += 64;
        if (!is_whole) break;
    }
    shani_store(state, loaded);
    *out = write, *hashed = next;
    return at;
}
#endif
