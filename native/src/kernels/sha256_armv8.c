/* SHA-256 on the ARMv8 cryptography extension, for Pythons whose OpenSSL cannot be borrowed. */
#include "kernels/implementations.h"

#ifdef DB_HAS_ARMV8
#include <arm_neon.h>

#ifndef __ARM_FEATURE_SHA2
__attribute__((target("+crypto")))
#endif
void db_sha256_armv8(uint32_t state[8], const uint8_t *data, size_t blocks) {
    uint32x4_t abcd = vld1q_u32(state), efgh = vld1q_u32(state + 4);
    for (; blocks; blocks--, data += 64) {
        uint32x4_t old_abcd = abcd, old_efgh = efgh, w[4];
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++) {
            w[i % 4] = i < 4 ? vreinterpretq_u32_u8(vrev32q_u8(vld1q_u8(data + 16 * i)))
                             : vsha256su1q_u32(vsha256su0q_u32(w[i % 4], w[(i + 1) % 4]),
                                               w[(i + 2) % 4], w[(i + 3) % 4]);
            uint32x4_t keyed = vaddq_u32(w[i % 4], vld1q_u32(db_sha256_rounds + 4 * i));
            uint32x4_t before = abcd;
            abcd = vsha256hq_u32(abcd, efgh, keyed);
            efgh = vsha256h2q_u32(efgh, before, keyed);
        }
        abcd = vaddq_u32(abcd, old_abcd);
        efgh = vaddq_u32(efgh, old_efgh);
    }
    vst1q_u32(state, abcd);
    vst1q_u32(state + 4, efgh);
}
#endif
