/* SHA-256 of one message that arrives in pieces. */
#pragma once

#include "kernels/kernels.h"

typedef struct {
    uint32_t state[8];
    uint64_t size;
    uint8_t pending[128];
} db_sha256;

extern const uint32_t db_sha256_start[8];

void db_sha256_init(db_sha256 *hash);
void db_sha256_update(db_sha256 *hash, const db_kernels *kernels, const uint8_t *data, size_t size);
void db_sha256_final(db_sha256 *hash, const db_kernels *kernels, uint8_t digest[32]);

/* Writes the padding of a message of `size` bytes at its `end`; returns its length, 72 at most. */
size_t db_sha256_pad(uint8_t *end, uint64_t size);
void db_sha256_digest(const uint32_t state[8], uint8_t digest[32]);

/* How many blocks a message of `size` bytes takes with its padding. */
static inline uint64_t db_sha256_blocks(uint64_t size) { return (size + 72) / 64; }
