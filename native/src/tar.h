/* Walks a TAR (V7, ustar, pax, GNU) and hashes each member as extraction would leave it. */
#pragma once

#include "listing.h"

typedef enum {
    DB_FILE,
    DB_HARD_LINK,
    DB_SYMLINK,
    DB_CHARACTER,
    DB_BLOCK,
    DB_FOLDER,
    DB_FIFO
} db_kind;

typedef struct {
    uint64_t offset, size; /* of its first header; of its contents, holes included */
    int64_t mtime;
    size_t path, link; /* offsets into the names */
    uint16_t mode;
    uint8_t kind;
    bool has_contents;
} db_tar_row;

typedef struct {
    bool concatenated; /* read on after an end marker */
    uint64_t most_hole_bytes;
    uint64_t end; /* if not 0, where the archive ends, with or without a marker */
} db_tar_options;

bool db_scan_tar(const db_hasher *hasher, db_tar_options options, db_listing *listing,
                 db_error *error);
