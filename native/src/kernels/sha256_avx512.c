/* SHA-256 of sixteen messages at once, one in each 32-bit lane. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include "kernels/schedule_avx512.h"

#define CHOOSE(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xca)
#define MAJORITY(a, b, c) _mm512_ternarylogic_epi32(a, b, c, 0xe8)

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
            __m512i t1 = ADD(h, round_input(w, i));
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
