/* The steps of SHA-256 on the SHA extensions, for kernels to inline. */
#pragma once

#include <immintrin.h>

#include "kernels/implementations.h"

#define SHANI __attribute__((target("sha,sse4.1")))
#define SHANI_STEP static inline __attribute__((always_inline)) SHANI

typedef struct {
    __m128i abef, cdgh;
} shani_state;

SHANI_STEP shani_state shani_load(const uint32_t h[8]) {
    return (shani_state){_mm_set_epi32(h[0], h[1], h[4], h[5]),
                         _mm_set_epi32(h[2], h[3], h[6], h[7])};
}

SHANI_STEP void shani_store(uint32_t h[8], shani_state s) {
    _mm_storeu_si128((__m128i *)h, _mm_shuffle_epi32(_mm_unpackhi_epi64(s.cdgh, s.abef), 0x1b));
    _mm_storeu_si128((__m128i *)h + 1, _mm_shuffle_epi32(_mm_unpacklo_epi64(s.cdgh, s.abef), 0x1b));
}

/* Rounds 4i to 4i + 3 of a block. `words` carries the message schedule from step to step. */
SHANI_STEP void shani_rounds(const int i, shani_state *s, __m128i words[4], const uint8_t *block) {
    const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
    __m128i next;
    if (i < 4) {
        next = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i *)block + i), big_endian);
    } else {
        next = _mm_sha256msg1_epu32(words[i % 4], words[(i + 1) % 4]);
        next = _mm_add_epi32(next, _mm_alignr_epi8(words[(i + 3) % 4], words[(i + 2) % 4], 4));
        next = _mm_sha256msg2_epu32(next, words[(i + 3) % 4]);
    }
    words[i % 4] = next;
    next = _mm_add_epi32(next, _mm_loadu_si128((const __m128i *)db_sha256_rounds + i));
    s->cdgh = _mm_sha256rnds2_epu32(s->cdgh, s->abef, next);
    s->abef = _mm_sha256rnds2_epu32(s->abef, s->cdgh, _mm_shuffle_epi32(next, 0x0e));
}

SHANI_STEP shani_state shani_add(shani_state a, shani_state b) {
    return (shani_state){_mm_add_epi32(a.abef, b.abef), _mm_add_epi32(a.cdgh, b.cdgh)};
}
