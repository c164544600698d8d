/* SHA-256 on the SHA extensions: one stream, or two interleaved to hide the rounds' latency. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define SHANI __attribute__((target("sha,sse4.1")))

static inline __attribute__((always_inline)) SHANI void
compress(const int streams, uint32_t (*states)[8], const uint8_t *const *data, size_t blocks) {
    const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    __m128i abef[2], cdgh[2];
    for (int s = 0; s < streams; s++) {
        const uint32_t *h = states[s];
        abef[s] = _mm_set_epi32(h[0], h[1], h[4], h[5]);
        cdgh[s] = _mm_set_epi32(h[2], h[3], h[6], h[7]);
    }
    for (size_t at = 0; at < 64 * blocks; at += 64) {
        __m128i old_abef[2], old_cdgh[2], w[2][4];
        for (int s = 0; s < streams; s++) old_abef[s] = abef[s], old_cdgh[s] = cdgh[s];
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
#pragma GCC unroll 2
            for (int s = 0; s < streams; s++) {
                __m128i *m = w[s], next;
                if (i < 4) {
                    next = _mm_loadu_si128((const __m128i *)(data[s] + at) + i);
                    next = _mm_shuffle_epi8(next, big_endian);
                } else {
                    next = _mm_sha256msg1_epu32(m[i % 4], m[(i + 1) % 4]);
                    next = _mm_add_epi32(next, _mm_alignr_epi8(m[(i + 3) % 4], m[(i + 2) % 4], 4));
                    next = _mm_sha256msg2_epu32(next, m[(i + 3) % 4]);
                }
                m[i % 4] = next;
                next = _mm_add_epi32(next, _mm_loadu_si128((const __m128i *)db_sha256_rounds + i));
                cdgh[s] = _mm_sha256rnds2_epu32(cdgh[s], abef[s], next);
                abef[s] = _mm_sha256rnds2_epu32(abef[s], cdgh[s], _mm_shuffle_epi32(next, 0x0e));
            }
        }
        for (int s = 0; s < streams; s++) {
            abef[s] = _mm_add_epi32(abef[s], old_abef[s]);
            cdgh[s] = _mm_add_epi32(cdgh[s], old_cdgh[s]);
        }
    }
    for (int s = 0; s < streams; s++) {
        __m128i *h = (__m128i *)states[s];
        _mm_storeu_si128(h, _mm_shuffle_epi32(_mm_unpackhi_epi64(cdgh[s], abef[s]), 0x1b));
        _mm_storeu_si128(h + 1, _mm_shuffle_epi32(_mm_unpacklo_epi64(cdgh[s], abef[s]), 0x1b));
    }
}

SHANI void db_sha256_shani(uint32_t state[8], const uint8_t *data, size_t blocks) {
    compress(1, (uint32_t (*)[8])state, &data, blocks);
}

SHANI void db_sha256_pair_shani(uint32_t states[2][8], const uint8_t *const data[2],
                                size_t blocks) {
    compress(2, states, data, blocks);
}
#endif
