/* SHA-256 of two streams: the rounds on the SHA extensions, the message schedule on AVX-512.

   On Ice Lake the extensions' own schedule instructions take two fifths of the unit's time. A
   block's schedule does not depend on the blocks before it, so sixteen are worked out at once. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include "kernels/schedule_avx512.h"
#include "kernels/shani.h"

/* The inputs of two rounds, side by side as the instruction takes them, for each of the blocks. */
typedef struct {
    _Alignas(64) uint64_t inputs[32][DB_LANES];
} schedules;

/* Never inlined: the SHA instructions have only the old encoding, which is slow until the wide
   registers are cleared, and the compiler clears them on return. */
static __attribute__((noinline)) AVX512 void schedule(schedules *out,
                                                      const uint8_t *const blocks[DB_LANES]) {
    /* Unpacking takes two lanes of every four; this order puts the results in that of the blocks.
     */
    const uint8_t *lanes[DB_LANES];
    for (int i = 0; i < DB_LANES; i++) lanes[i] = blocks[i / 4 * 2 + i % 2 + (i & 2) * 4];
    __m512i w[16];
    load_words(w, lanes, 0);
#pragma GCC unroll 32
    for (int i = 0; i < 32; i++) {
        __m512i first = round_input(w, 2 * i), second = round_input(w, 2 * i + 1);
        _mm512_storeu_si512(out->inputs[i], _mm512_unpacklo_epi32(first, second));
        _mm512_storeu_si512(out->inputs[i] + 8, _mm512_unpackhi_epi32(first, second));
    }
}

SHANI_STEP void four_rounds(shani_state *s, const schedules *ready, int step, int block) {
    __m128i first = _mm_loadl_epi64((const __m128i *)&ready->inputs[step][block]);
    __m128i second = _mm_loadl_epi64((const __m128i *)&ready->inputs[step + 1][block]);
    s->cdgh = _mm_sha256rnds2_epu32(s->cdgh, s->abef, first);
    s->abef = _mm_sha256rnds2_epu32(s->abef, s->cdgh, second);
}

SHANI void db_sha256_pair_scheduled(uint32_t states[2][8], const uint8_t *const data[2],
                                    size_t blocks) {
    shani_state sums[2] = {shani_load(states[0]), shani_load(states[1])};
    size_t done = 0;
    for (; done + DB_LANES / 2 <= blocks; done += DB_LANES / 2) {
        const uint8_t *starts[DB_LANES];
        schedules ready;
        for (int i = 0; i < DB_LANES; i++) starts[i] = data[i % 2] + 64 * (done + i / 2);
        schedule(&ready, starts);
        for (int block = 0; block < DB_LANES; block += 2) {
            shani_state working[2] = {sums[0], sums[1]};
#pragma GCC unroll 16
            for (int step = 0; step < 32; step += 2) {
                four_rounds(&working[0], &ready, step, block);
                four_rounds(&working[1], &ready, step, block + 1);
            }
            for (int s = 0; s < 2; s++) sums[s] = shani_add(sums[s], working[s]);
        }
    }
    for (int s = 0; s < 2; s++) shani_store(states[s], sums[s]);
    const uint8_t *const rest[2] = {data[0] + 64 * done, data[1] + 64 * done};
    db_sha256_pair_shani(states, rest, blocks - done);
}
#endif
