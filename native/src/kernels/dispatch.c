/* Builds each level from the one below it, with what this CPU has. */
#include "kernels/implementations.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(DB_HAS_ARMV8) && defined(__linux__)
#include <sys/auxv.h>
#endif

static db_kernels levels[4];
static int level_count;

static db_kernels *add_level(const char *name) {
    db_kernels *level = &levels[level_count++];
    *level = level[-1];
    level->level = name;
    return level;
}

#if defined(__x86_64__)
/* __builtin_cpu_supports also checks that the system saves the wide registers. */
#define HAS __builtin_cpu_supports
#ifndef bit_SERIALIZE
#define bit_SERIALIZE (1 << 14)
#endif

static void add_cpu_levels(void) {
    unsigned eax, ebx = 0, ecx, edx = 0;
    __builtin_cpu_init();
    if (!HAS("avx2") || !HAS("bmi") || !HAS("pclmul")) return;
    db_avx2_init();
    db_kernels *k = add_level("avx2");
    k->crc32 = db_crc32_pclmul, k->names.crc32 = "pclmul";
    if (HAS("vpclmulqdq")) k->crc32 = db_crc32_vpclmul256, k->names.crc32 = "vpclmul-256";
    k->base64_lines = db_base64_lines_avx2;
    k->base64_sextets = db_base64_sextets_avx2, k->base64_pack = db_base64_pack_avx2;
    k->yenc = db_yenc_avx2, k->names.decode = "avx2";
    k->find_byte = db_find_byte_avx2, k->find_line = db_find_line_avx2;
    bool has_sha = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_SHA;
    if (has_sha) k->sha256 = db_sha256_shani, k->names.sha256 = k->names.sha256_many = "sha-ni";
    bool is_zen = has_sha && __builtin_cpu_is("amd");
    /* As it is, a second stream gains 1% or less on Ice Lake, a fifth on Emerald Rapids and more on
       Zen. The SERIALIZE instruction tells the Intel cores that came after Ice Lake. */
    if (is_zen || (has_sha && edx & bit_SERIALIZE)) {
        k->sha256_pair = db_sha256_pair_shani, k->names.sha256_many = "sha-ni-x2";
        k->best_batch = 2;
    }
    if (is_zen) k->base64_lines_hashing = db_base64_lines_hashing_shani;

    if (!HAS("avx512f") || !HAS("avx512bw")) return;
    k = add_level("avx512");
    k->sha256_wide = db_sha256_wide_avx512, k->names.sha256_many = "avx512-x16";
    k->fewest_wide_lanes = is_zen ? 14 : has_sha ? 8 : 3;
    if (!is_zen) k->best_batch = DB_LANES;
    if (has_sha && !k->sha256_pair) k->sha256_pair = db_sha256_pair_scheduled;
    if (HAS("vpclmulqdq")) k->crc32 = db_crc32_vpclmul512, k->names.crc32 = "vpclmul-512";
    if (HAS("avx512vbmi") && HAS("avx512vbmi2")) {
        k->base64_lines = NULL;
        k->base64_sextets = db_base64_sextets_avx512, k->base64_pack = db_base64_pack_avx512;
        k->yenc = db_yenc_avx512, k->names.decode = "avx512-vbmi2";
    }
}
#elif defined(DB_HAS_ARMV8) && (defined(__linux__) || defined(__APPLE__))
static void add_cpu_levels(void) {
#ifdef __linux__
    if (!(getauxval(AT_HWCAP) & HWCAP_SHA2)) return;
#endif
    /* OpenSSL's code is tuned on real Arm CPUs and ours is not, so theirs comes first. */
    if (levels[level_count - 1].sha256 != db_sha256_portable) return;
    db_kernels *k = add_level("armv8");
    k->sha256 = db_sha256_armv8, k->names.sha256 = k->names.sha256_many = "armv8";
}
#else
static void add_cpu_levels(void) {}
#endif

void db_kernels_init(const char *libcrypto) {
    if (level_count) return;
    db_portable_init();
    levels[level_count++] = (db_kernels){
        .level = "portable",
        .sha256 = db_sha256_portable,
        .best_batch = 1,
        .crc32 = db_crc32_portable,
        .base64_sextets = db_base64_sextets_portable,
        .base64_pack = db_base64_pack_portable,
        .yenc = db_yenc_portable,
        .find_byte = db_find_byte_portable,
        .find_line = db_find_line_portable,
        .names = {"portable", "portable", "portable", "portable"},
    };
    db_sha256_fn *borrowed = db_sha256_libcrypto(libcrypto);
    if (borrowed) {
        db_kernels *k = add_level("openssl");
        k->sha256 = borrowed, k->names.sha256 = k->names.sha256_many = "openssl";
    }
    add_cpu_levels();
}

const db_kernels *db_kernels_at(int level) { return level < level_count ? &levels[level] : NULL; }
