/* What the dispatcher chooses from. */
#pragma once

#include "kernels/kernels.h"

enum { DB_NOT_BASE64 = 0x80, DB_LINE_BREAK = 0x40 };

extern const uint32_t db_sha256_rounds[64];
/* A byte's value in base64, or one of the two marks above. */
extern uint8_t db_base64_values[256];

void db_portable_init(void);
db_sha256_fn db_sha256_portable;
db_crc32_fn db_crc32_portable;
db_run_fn db_base64_sextets_portable, db_yenc_portable;
db_pack_fn db_base64_pack_portable;
db_find_fn db_find_byte_portable, db_find_line_portable;

/* NULL unless the library has OpenSSL's SHA-256 and it passes a self-test. */
db_sha256_fn *db_sha256_libcrypto(const char *library);

/* Hands over from a vector kernel that stopped at `at`. A final '=', and an LF before it or in its
   place, wrote nothing, so they are taken again. */
static inline size_t db_yenc_finish(const uint8_t *in, size_t size, size_t at, uint8_t **out) {
    if (at && in[at - 1] == '=') at--;
    if (at && in[at - 1] == '\n') at--;
    return at + db_yenc_portable(in + at, size - at, out);
}

#if defined(__x86_64__)
/* Asks for memory well ahead of `address`. This never faults. */
#define PREFETCH(address) __builtin_prefetch((const void *)((uintptr_t)(address) + 3072))

db_sha256_fn db_sha256_shani;
db_sha256_pair_fn db_sha256_pair_shani, db_sha256_pair_scheduled;
db_sha256_wide_fn db_sha256_wide_avx512;
db_crc32_fn db_crc32_pclmul, db_crc32_vpclmul256, db_crc32_vpclmul512;

void db_avx2_init(void);
db_run_fn db_base64_lines_avx2, db_base64_sextets_avx2, db_yenc_avx2;
db_run_fn db_base64_sextets_avx512, db_yenc_avx512;
db_hashing_run_fn db_base64_lines_hashing_shani;
db_pack_fn db_base64_pack_avx2, db_base64_pack_avx512;
db_find_fn db_find_byte_avx2, db_find_line_avx2;
#endif

/* Before version 16, Clang offers the intrinsics only if the whole file is built for them. */
#if defined(__aarch64__) && !defined(__AARCH64EB__) &&                                             \
    (defined(__ARM_FEATURE_SHA2) || !defined(__clang__) || __clang_major__ >= 16)
#define DB_HAS_ARMV8 1
db_sha256_fn db_sha256_armv8;
#endif
