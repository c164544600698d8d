/* The numbers in TAR headers, and what pax and GNU headers say of the member after them. */
#pragma once

#include "base.h"

/* Octal or base-256. */
bool db_tar_number(const uint8_t *field, size_t size, int64_t *value);

typedef struct {
    db_array path, link, sparse_name; /* not terminated; empty if not given */
    bool has_size, has_mtime, has_real_size;
    int64_t size, mtime, real_size;
    bool is_sparse, map_is_in_data;
    db_array map; /* int64_t: offset, size, offset, size, ... */
} db_tar_extras;

/* Applies the records of a pax header, whose data starts at `offset` in the archive. */
bool db_tar_apply_pax(db_tar_extras *extras, const uint8_t *data, size_t size, uint64_t offset,
                      db_error *error);
void db_tar_extras_free(db_tar_extras *extras);
