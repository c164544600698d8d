/* CRC-32 by carry-less multiplication: the data is folded onto its last 16 bytes. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define PCLMUL __attribute__((target("pclmul,sse4.1")))
#define VPCLMUL256 __attribute__((target("pclmul,vpclmulqdq,avx2")))
#define VPCLMUL512 __attribute__((target("pclmul,vpclmulqdq,avx512f")))

/* To move data on by D bits: x^(D-32) and x^(D+32) modulo the polynomial, reflected. */
#define BY_128 _mm_set_epi64x(0x0ccaa009e, 0x1751997d0)
#define BY_512 _mm_set_epi64x(0x1c6e41596, 0x154442bd4)
#define BY_1024 _mm_set_epi64x(0x14a7fe880, 0x1e88ef372)
#define BY_2048 _mm_set_epi64x(0x1322d1430, 0x11542778a)

static inline PCLMUL __m128i fold(__m128i sum, __m128i distance, __m128i onto) {
    __m128i low = _mm_clmulepi64_si128(sum, distance, 0x00);
    return _mm_xor_si128(_mm_xor_si128(low, onto), _mm_clmulepi64_si128(sum, distance, 0x11));
}

/* `sums` stand for all that came before `data`. */
static inline PCLMUL uint32_t finish(__m128i sums[4], const uint8_t *data, size_t size) {
    for (; size >= 64; size -= 64, data += 64)
        for (int i = 0; i < 4; i++)
            sums[i] = fold(sums[i], BY_512, _mm_loadu_si128((const __m128i *)data + i));
    __m128i sum = sums[0];
    for (int i = 1; i < 4; i++) sum = fold(sum, BY_128, sums[i]);
    for (; size >= 16; size -= 16, data += 16)
        sum = fold(sum, BY_128, _mm_loadu_si128((const __m128i *)data));
    uint32_t crc = db_crc32_portable(UINT32_MAX, (const uint8_t *)&sum, sizeof sum);
    return db_crc32_portable(crc, data, size);
}

PCLMUL uint32_t db_crc32_pclmul(uint32_t crc, const uint8_t *data, size_t size) {
    if (size < 64) return db_crc32_portable(crc, data, size);
    __m128i sums[4];
    memcpy(sums, data, sizeof sums);
    sums[0] = _mm_xor_si128(sums[0], _mm_cvtsi32_si128(~crc));
    return finish(sums, data + 64, size - 64);
}

static inline VPCLMUL256 __m256i fold_256(__m256i sum, __m128i distance, __m256i onto) {
    __m256i factor = _mm256_broadcastsi128_si256(distance);
    __m256i low = _mm256_xor_si256(_mm256_clmulepi64_epi128(sum, factor, 0x00), onto);
    return _mm256_xor_si256(low, _mm256_clmulepi64_epi128(sum, factor, 0x11));
}

VPCLMUL256 uint32_t db_crc32_vpclmul256(uint32_t crc, const uint8_t *data, size_t size) {
    if (size < 128) return db_crc32_pclmul(crc, data, size);
    __m256i wide[4];
    for (int i = 0; i < 4; i++) wide[i] = _mm256_loadu_si256((const __m256i *)data + i);
    wide[0] = _mm256_xor_si256(wide[0], _mm256_setr_epi32(~crc, 0, 0, 0, 0, 0, 0, 0));
    for (size -= 128, data += 128; size >= 128; size -= 128, data += 128)
        for (int i = 0; i < 4; i++)
            wide[i] = fold_256(wide[i], BY_1024, _mm256_loadu_si256((const __m256i *)data + i));
    __m128i sums[4];
    for (int i = 0; i < 2; i++)
        _mm256_storeu_si256((__m256i *)sums + i, fold_256(wide[i], BY_512, wide[i + 2]));
    return finish(sums, data, size);
}

static inline VPCLMUL512 __m512i fold_512(__m512i sum, __m128i distance, __m512i onto) {
    __m512i factor = _mm512_broadcast_i32x4(distance);
    return _mm512_ternarylogic_epi64(_mm512_clmulepi64_epi128(sum, factor, 0x00),
                                     _mm512_clmulepi64_epi128(sum, factor, 0x11), onto, 0x96);
}

VPCLMUL512 uint32_t db_crc32_vpclmul512(uint32_t crc, const uint8_t *data, size_t size) {
    if (size < 256) return db_crc32_pclmul(crc, data, size);
    __m512i wide[4];
    for (int i = 0; i < 4; i++) wide[i] = _mm512_loadu_si512(data + 64 * i);
    wide[0] = _mm512_xor_si512(wide[0], _mm512_maskz_set1_epi32(1, ~crc));
    for (size -= 256, data += 256; size >= 256; size -= 256, data += 256)
        for (int i = 0; i < 4; i++)
            wide[i] = fold_512(wide[i], BY_2048, _mm512_loadu_si512(data + 64 * i));
    for (int i = 1; i < 4; i++) wide[0] = fold_512(wide[0], BY_512, wide[i]);
    __m128i sums[4];
    _mm512_storeu_si512(sums, wide[0]);
    return finish(sums, data, size);
}
#endif
