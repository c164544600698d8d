/* SHA-256 on the SHA extensions, of one stream, or of two interleaved to hide the latency. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include "kernels/shani.h"

SHANI_STEP void compress(const int streams, uint32_t (*states)[8], const uint8_t *const *data,
                         size_t blocks) {
    shani_state sums[2];
    for (int s = 0; s < streams; s++) sums[s] = shani_load(states[s]);
    for (size_t at = 0; at < 64 * blocks; at += 64) {
        shani_state working[2];
        __m128i words[2][4];
        for (int s = 0; s < streams; s++) working[s] = sums[s];
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
#pragma GCC unroll 2
            for (int s = 0; s < streams; s++) shani_rounds(i, &working[s], words[s], data[s] + at);
        }
        for (int s = 0; s < streams; s++) sums[s] = shani_add(sums[s], working[s]);
    }
    for (int s = 0; s < streams; s++) shani_store(states[s], sums[s]);
}

SHANI void db_sha256_shani(uint32_t state[8], const uint8_t *data, size_t blocks) {
    compress(1, (uint32_t (*)[8])state, &data, blocks);
}

SHANI void db_sha256_pair_shani(uint32_t states[2][8], const uint8_t *const data[2],
                                size_t blocks) {
    compress(2, states, data, blocks);
}
#endif
