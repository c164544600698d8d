/* The inner loops, in one table per level. All levels give the same results. */
#pragma once

#include "base.h"

enum {
    DB_LANES = 16,
    /* A kernel may scribble this far past the output that it reports. */
    DB_SLACK = 64,
};

typedef void db_sha256_fn(uint32_t state[8], const uint8_t *data, size_t blocks);
typedef void db_sha256_pair_fn(uint32_t states[2][8], const uint8_t *const data[2], size_t blocks);
/* states[word][lane] */
typedef void db_sha256_wide_fn(uint32_t states[8][DB_LANES], const uint8_t *const data[DB_LANES],
                               size_t blocks);
/* Takes and returns the CRC as zlib does. */
typedef uint32_t db_crc32_fn(uint32_t crc, const uint8_t *data, size_t size);
/* Decodes as far as it can, advances *out, and returns the count of bytes consumed. */
typedef size_t db_run_fn(const uint8_t *in, size_t size, uint8_t **out);
/* Also hashes whole blocks of the output from *hashed on, as many as it likes, and advances it. */
typedef size_t db_hashing_run_fn(const uint8_t *in, size_t size, uint8_t **out, uint32_t state[8],
                                 const uint8_t **hashed);
typedef void db_pack_fn(const uint8_t *sextets, size_t quads, uint8_t *out);
/* Returns an index, or size if there is no match. */
typedef size_t db_find_fn(const uint8_t *in, size_t size, uint8_t a, uint8_t b);

typedef struct {
    const char *level;
    db_sha256_fn *sha256;
    db_sha256_pair_fn *sha256_pair; /* NULL where it gains nothing */
    db_sha256_wide_fn *sha256_wide; /* likewise */
    int fewest_wide_lanes;          /* with fewer messages left, the others are faster */
    int best_batch;                 /* how many large messages are worth holding back */
    db_crc32_fn *crc32;
    /* Turns the alphabet into values 0 to 63, drops CR and LF, and stops at any other byte. */
    db_run_fn *base64_sextets;
    db_pack_fn *base64_pack;
    /* Decodes lines of whole groups that are like the first; NULL where it gains nothing. It may
       scribble over the room of the line at which it stops. */
    db_run_fn *base64_lines;
    db_hashing_run_fn *base64_lines_hashing;
    /* Stops at "." or "=y" after an LF, and at an '=' that '=', CR, LF or nothing follows. It may
       also stop at any other '=' after an LF. */
    db_run_fn *yenc;
    /* The first a or b. */
    db_find_fn *find_byte;
    /* The first a or b that follows an LF. */
    db_find_fn *find_line;
    struct {
        const char *sha256, *sha256_many, *crc32, *decode;
    } names;
} db_kernels;

/* Call once, before any other. `libcrypto` is a loaded library that links OpenSSL, or NULL. */
void db_kernels_init(const char *libcrypto);
/* The levels that this CPU has, from 0 (portable) up; NULL past the best. */
const db_kernels *db_kernels_at(int level);
