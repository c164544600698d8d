#include "sha256.h"

const uint32_t db_sha256_start[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                     0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

void db_sha256_init(db_sha256 *hash) {
    memcpy(hash->state, db_sha256_start, sizeof hash->state);
    hash->size = 0;
}

void db_sha256_update(db_sha256 *hash, const db_kernels *kernels, const uint8_t *data,
                      size_t size) {
    size_t held = hash->size % 64;
    hash->size += size;
    if (held) {
        size_t taken = DB_MIN(size, 64 - held);
        memcpy(hash->pending + held, data, taken);
        if (held + taken < 64) return;
        kernels->sha256(hash->state, hash->pending, 1);
        data += taken, size -= taken;
    }
    kernels->sha256(hash->state, data, size / 64);
    memcpy(hash->pending, data + size / 64 * 64, size % 64);
}

void db_sha256_final(db_sha256 *hash, const db_kernels *kernels, uint8_t digest[32]) {
    size_t held = hash->size % 64;
    held += db_sha256_pad(hash->pending + held, hash->size);
    kernels->sha256(hash->state, hash->pending, held / 64);
    db_sha256_digest(hash->state, digest);
}

size_t db_sha256_pad(uint8_t *end, uint64_t size) {
    size_t zeros = (55 - size) % 64;
    end[0] = 0x80;
    memset(end + 1, 0, zeros);
    for (int i = 0; i < 8; i++) end[1 + zeros + i] = size * 8 >> (56 - 8 * i);
    return zeros + 9;
}

void db_sha256_digest(const uint32_t state[8], uint8_t digest[32]) {
    for (int i = 0; i < 8; i++) {
        uint32_t word = state[i];
        const uint8_t big_endian[4] = {word >> 24, word >> 16, word >> 8, word};
        memcpy(digest + 4 * i, big_endian, 4);
    }
}
