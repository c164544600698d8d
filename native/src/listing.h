/* What a parser finds in a source: one row and one digest for each message, in compact arrays. */
#pragma once

#include "lanes.h"

typedef struct {
    db_array rows;    /* of the parser's own row type */
    db_array digests; /* 32 bytes a row */
    db_array names;   /* NUL-terminated strings that rows refer to by offset */
} db_listing;

void db_listing_free(db_listing *listing);

/* Collects messages as a parser describes them. Those that lie in the parser's window are hashed
   from there before it moves; the others are read again, a few thousand at a time. */
typedef struct {
    const db_hasher *hasher;
    db_listing *listing;
    db_reader reader; /* for the parser */
    db_array in_window, sorted, messages, extents;
    struct {
        uint64_t size;
        size_t first_extent;
    } open; /* the message being described */
} db_batch;

void db_batch_init(db_batch *batch, const db_hasher *hasher, db_listing *listing, db_error *error);

/* Adds a range of the source, or DB_HOLE, to the message being described. */
bool db_batch_extend(db_batch *batch, uint64_t offset, uint64_t size);
bool db_batch_end_message(db_batch *batch);
/* Hashes what is left, unless there was an error, and frees the batch. */
bool db_batch_finish(db_batch *batch);
