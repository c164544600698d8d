/* base64 and yEnc on AVX-512 VBMI2, which drops line breaks and escapes in one instruction. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define VBMI2 __attribute__((target("avx512f,avx512bw,avx512vbmi,avx512vbmi2,popcnt")))
#define WHERE(bytes, value) _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(value))

/* Compressing straight to memory is a hundred times slower on Zen 4, and the zeroing form
   waits for the register's old value there. */
static inline VBMI2 uint8_t *store_kept(uint8_t *write, __m512i bytes, uint64_t kept) {
    _mm512_storeu_si512(write, _mm512_mask_compress_epi8(bytes, kept, bytes));
    return write + _mm_popcnt_u64(kept);
}

VBMI2 size_t db_base64_sextets_avx512(const uint8_t *in, size_t size, uint8_t **out) {
    const __m512i low = _mm512_loadu_si512(db_base64_values);
    const __m512i high = _mm512_loadu_si512(db_base64_values + 64);
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + 64 <= size; at += 64) {
        PREFETCH(in + at);
        __m512i bytes = _mm512_loadu_si512(in + at);
        __m512i values = _mm512_permutex2var_epi8(low, bytes, high);
        if (_mm512_movepi8_mask(_mm512_or_si512(values, bytes))) break;
        write = store_kept(write, values,
                           _mm512_testn_epi8_mask(values, _mm512_set1_epi8(DB_LINE_BREAK)));
    }
    *out = write;
    return at + db_base64_sextets_portable(in + at, size - at, out);
}

VBMI2 void db_base64_pack_avx512(const uint8_t *sextets, size_t quads, uint8_t *out) {
    /* The three low bytes of each 32-bit word, most significant first. */
    static const uint8_t order[64] = {
        2,  1,  0,  6,  5,  4,  10, 9,  8,  14, 13, 12, 18, 17, 16, 22,
        21, 20, 26, 25, 24, 30, 29, 28, 34, 33, 32, 38, 37, 36, 42, 41,
        40, 46, 45, 44, 50, 49, 48, 54, 53, 52, 58, 57, 56, 62, 61, 60,
    };
    const __m512i gather = _mm512_loadu_si512(order);
    for (; quads >= 16; quads -= 16, sextets += 64, out += 48) {
        PREFETCH(out);
        __m512i pairs =
            _mm512_maddubs_epi16(_mm512_loadu_si512(sextets), _mm512_set1_epi16(0x0140));
        __m512i words = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x00011000));
        _mm512_storeu_si512(out, _mm512_permutexvar_epi8(gather, words));
    }
    db_base64_pack_portable(sextets, quads, out);
}

VBMI2 size_t db_yenc_avx512(const uint8_t *in, size_t size, uint8_t **out) {
    /* Indexed by a byte's low six bits. Only the byte itself compares equal to its entry, and
       entry 0 is 1 so that NUL does not. */
    static const uint8_t dropped_bytes[64] = {1, ['\n'] = '\n', ['\r'] = '\r', ['='] = '='};
    const __m512i drops = _mm512_loadu_si512(dropped_bytes);
    uint8_t *write = *out;
    size_t at = 0;
    for (; at + 64 <= size; at += 64) {
        PREFETCH(in + at);
        __m512i bytes = _mm512_loadu_si512(in + at);
        /* The first byte has none before it, and the mask keeps that one from being read. */
        __m512i before = at ? _mm512_loadu_si512(in + at - 1)
                            : _mm512_maskz_loadu_epi8(~1ull, (const void *)((uintptr_t)in - 1));
        __mmask64 kept = _mm512_cmpneq_epi8_mask(_mm512_permutexvar_epi8(bytes, drops), bytes);
        __mmask64 escaped = WHERE(before, '=');
        /* Zero for a dot after an LF, and for a 'y' after an '='. 0xf6 is a | (b ^ c). */
        __m512i alarms = _mm512_mask_blend_epi8(
            escaped, _mm512_xor_si512(before, _mm512_set1_epi8('\n')), _mm512_setzero_si512());
        __m512i wanted =
            _mm512_mask_blend_epi8(escaped, _mm512_set1_epi8('.'), _mm512_set1_epi8('y'));
        alarms = _mm512_ternarylogic_epi32(alarms, bytes, wanted, 0xf6);
        if (_mm512_testn_epi8_mask(alarms, alarms) | (escaped & ~kept)) break;
        bytes = _mm512_sub_epi8(bytes, _mm512_set1_epi8(42));
        bytes = _mm512_mask_sub_epi8(bytes, escaped, bytes, _mm512_set1_epi8(64));
        write = store_kept(write, bytes, kept);
    }
    *out = write;
    return db_yenc_finish(in, size, at, out);
}
#endif
