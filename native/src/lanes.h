/* SHA-256 of many independent messages, side by side and on several threads. */
#pragma once

#include "kernels/kernels.h"
#include "source.h"

#define DB_HOLE UINT64_MAX

/* A range of the source, or that many zeros if the offset is DB_HOLE. Never empty. */
typedef struct {
    uint64_t offset, size;
} db_extent;

/* `size` bytes: at `memory`, or all of `file`, or the extents from `first_extent` on. */
typedef struct {
    const uint8_t *memory;
    const db_source *file;
    uint64_t size;
    size_t first_extent;
    size_t row;     /* which of the digests is its own */
    bool is_padded; /* `memory` goes on with SHA-256's padding */
} db_message;

typedef struct {
    const db_kernels *kernels;
    const db_source *source;
    int threads; /* the most that a large batch may use */
} db_hasher;

bool db_hash_many(const db_hasher *hasher, const db_message *messages, size_t count,
                  const db_extent *extents, uint8_t (*digests)[32], db_error *error);
