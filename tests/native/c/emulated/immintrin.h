/* In place of the compiler's own header, this runs AVX-512 on any CPU with AVX2, through SIMDe. */
#ifndef EMULATED_IMMINTRIN
#define EMULATED_IMMINTRIN
#include_next <immintrin.h>
#include <stdint.h>
#include <string.h>

/* SIMDe 0.8 defines this type again, and otherwise, unless it is a macro. */
#define __mmask64 __mmask64
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <simde/x86/clmul.h>

/* Else the compiler would use the real instructions in functions that ask for them. */
#define target(features) target("avx2,bmi,popcnt,pclmul,sha")

/* What SIMDe 0.7 lacks or misspells. */
#undef _mm512_madd_epi16
#undef _mm512_cmpneq_epi8_mask
#undef _mm512_testn_epi8_mask
#undef _mm512_mask_compress_epi8
#undef _mm512_maskz_loadu_epi8
#define _mm512_cmpneq_epi8_mask(a, b) (~_mm512_cmpeq_epi8_mask(a, b))
#define _mm512_testn_epi8_mask(a, b) (~_mm512_test_epi8_mask(a, b))
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define _mm512_mask_compress_epi8 compress_bytes
#define _mm512_maskz_loadu_epi8 load_bytes

static inline simde__m512i compress_bytes(simde__m512i rest, uint64_t mask, simde__m512i from) {
    for (int i = 0, count = 0; i < 64; i++)
        if (mask >> i & 1) ((uint8_t *)&rest)[count++] = ((uint8_t *)&from)[i];
    return rest;
}

static inline simde__m512i load_bytes(uint64_t mask, const void *address) {
    simde__m512i bytes = simde_mm512_setzero_si512();
    for (int i = 0; i < 64; i++)
        if (mask >> i & 1) ((uint8_t *)&bytes)[i] = ((const uint8_t *)address)[i];
    return bytes;
}
#endif
