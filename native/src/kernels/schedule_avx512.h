/* SHA-256's message schedule for sixteen blocks at once, one in each 32-bit lane. */
#pragma once

#include <immintrin.h>

#include "kernels/implementations.h"

#define AVX512 __attribute__((target("avx512f,avx512bw")))
#define AVX512_STEP static inline __attribute__((always_inline)) AVX512
#define ADD _mm512_add_epi32
#define ROTATE _mm512_ror_epi32
#define XOR3(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0x96)

/* Loads the blocks transposed, so that w[i] holds word i of all sixteen. */
AVX512_STEP void load_words(__m512i w[16], const uint8_t *const data[DB_LANES], size_t at) {
    const __m512i big_endian = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    __m512i t[16];
#pragma GCC unroll 4
    for (int i = 0; i < 16; i += 4) {
        __m512i row[4];
        for (int j = 0; j < 4; j++) {
            /* Sixteen streams are more than the hardware prefetches. This never faults. */
            _mm_prefetch((const char *)((uintptr_t)data[i + j] + at + 256), _MM_HINT_T0);
            row[j] = _mm512_shuffle_epi8(_mm512_loadu_si512(data[i + j] + at), big_endian);
        }
        __m512i low01 = _mm512_unpacklo_epi32(row[0], row[1]);
        __m512i high01 = _mm512_unpackhi_epi32(row[0], row[1]);
        __m512i low23 = _mm512_unpacklo_epi32(row[2], row[3]);
        __m512i high23 = _mm512_unpackhi_epi32(row[2], row[3]);
        t[i] = _mm512_unpacklo_epi64(low01, low23);
        t[i + 1] = _mm512_unpackhi_epi64(low01, low23);
        t[i + 2] = _mm512_unpacklo_epi64(high01, high23);
        t[i + 3] = _mm512_unpackhi_epi64(high01, high23);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m512i even01 = _mm512_shuffle_i32x4(t[i], t[i + 4], 0x88);
        __m512i odd01 = _mm512_shuffle_i32x4(t[i], t[i + 4], 0xdd);
        __m512i even23 = _mm512_shuffle_i32x4(t[i + 8], t[i + 12], 0x88);
        __m512i odd23 = _mm512_shuffle_i32x4(t[i + 8], t[i + 12], 0xdd);
        w[i] = _mm512_shuffle_i32x4(even01, even23, 0x88);
        w[i + 4] = _mm512_shuffle_i32x4(odd01, odd23, 0x88);
        w[i + 8] = _mm512_shuffle_i32x4(even01, even23, 0xdd);
        w[i + 12] = _mm512_shuffle_i32x4(odd01, odd23, 0xdd);
    }
}

/* What round `i` adds: its word and its constant. Call it for each round in turn. */
AVX512_STEP __m512i round_input(__m512i w[16], const int i) {
    if (i >= 16) {
        __m512i early = w[(i - 15) % 16], late = w[(i - 2) % 16];
        early = XOR3(ROTATE(early, 7), ROTATE(early, 18), _mm512_srli_epi32(early, 3));
        late = XOR3(ROTATE(late, 17), ROTATE(late, 19), _mm512_srli_epi32(late, 10));
        w[i % 16] = ADD(ADD(w[i % 16], w[(i - 7) % 16]), ADD(early, late));
    }
    return ADD(w[i % 16], _mm512_set1_epi32(db_sha256_rounds[i]));
}
