/* An article's body in one pass: unstuff, decode, CRC-32 and SHA-256. */
#pragma once

#include "sha256.h"

typedef enum { DB_PLAIN, DB_BASE64, DB_QUOTED_PRINTABLE, DB_YENC } db_encoding;

typedef struct {
    const db_kernels *kernels;
    db_encoding encoding;
    bool stuffed, wants_sha256, wants_crc32;
    db_sha256 sha256;
    uint32_t crc32;
    /* base64: the values of an unfinished group of four, and how many '=' have followed them */
    uint8_t sextets[4];
    int sextet_count, padding;
} db_body;

/* The room that decoding `size` bytes needs. */
size_t db_body_bound(const db_body *body, size_t size);

/* Decodes whole lines; only the article's last may lack its line break. Stops before a
   terminator, or a yEnc "=y" line. Offsets in errors count from `in`. */
bool db_body_feed(db_body *body, const uint8_t *in, size_t size, size_t *consumed, uint8_t *out,
                  size_t *written, db_error *error);

/* Fails, at offset 0, if the data stopped where its encoding cannot. */
bool db_body_finish(db_body *body, uint8_t digest[32], db_error *error);
