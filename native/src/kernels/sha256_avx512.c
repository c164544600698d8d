/* SHA-256 of sixteen messages at once, one in each 32-bit lane. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define AVX512 __attribute__((target("avx512f,avx512bw")))
#define ADD _mm512_add_epi32
#define ROTATE _mm512_ror_epi32
#define XOR3(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0x96)
#define CHOOSE(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xca)
#define MAJORITY(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xe8)

/* Loads one block of each message, transposed so that w[i] holds word i of all sixteen. */
static inline __attribute__((always_inline)) AVX512 void
load_words(__m512i w[16], const uint8_t *const data[DB_LANES], size_t at) {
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

AVX512 void db_sha256_wide_avx512(uint32_t states[8][DB_LANES], const uint8_t *const data[DB_LANES],
                                  size_t blocks) {
    __m512i *const state = (__m512i *)states;
    for (size_t at = 0; at < 64 * blocks; at += 64) {
        __m512i w[16];
        load_words(w, data, at);
        __m512i a = _mm512_loadu_si512(state), b = _mm512_loadu_si512(state + 1);
        __m512i c = _mm512_loadu_si512(state + 2), d = _mm512_loadu_si512(state + 3);
        __m512i e = _mm512_loadu_si512(state + 4), f = _mm512_loadu_si512(state + 5);
        __m512i g = _mm512_loadu_si512(state + 6), h = _mm512_loadu_si512(state + 7);
#pragma GCC unroll 64
        for (int i = 0; i < 64; i++) {
            if (i >= 16) {
                __m512i early = w[(i - 15) % 16], late = w[(i - 2) % 16];
                early = XOR3(ROTATE(early, 7), ROTATE(early, 18), _mm512_srli_epi32(early, 3));
                late = XOR3(ROTATE(late, 17), ROTATE(late, 19), _mm512_srli_epi32(late, 10));
                w[i % 16] = ADD(ADD(w[i % 16], w[(i - 7) % 16]), ADD(early, late));
            }
            __m512i t1 = ADD(h, ADD(w[i % 16], _mm512_set1_epi32(db_sha256_rounds[i])));
            t1 = ADD(ADD(t1, CHOOSE(e, f, g)), XOR3(ROTATE(e, 6), ROTATE(e, 11), ROTATE(e, 25)));
            __m512i t2 = ADD(MAJORITY(a, b, c), XOR3(ROTATE(a, 2), ROTATE(a, 13), ROTATE(a, 22)));
            h = g, g = f, f = e, e = ADD(d, t1), d = c, c = b, b = a, a = ADD(t1, t2);
        }
        const __m512i sums[8] = {a, b, c, d, e, f, g, h};
        for (int i = 0; i < 8; i++)
            _mm512_storeu_si512(state + i, ADD(_mm512_loadu_si512(state + i), sums[i]));
    }
}
#endif
