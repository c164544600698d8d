/* Splits an mbox and hashes each message, without its separator line and closing blank line. */
#pragma once

#include "listing.h"

typedef enum { DB_AS_STORED, DB_MBOXO, DB_MBOXRD, DB_MBOXCL, DB_MBOXCL2 } db_dialect;

typedef struct {
    uint64_t separator, offset, stored_size;
    uint64_t size; /* after unquoting */
} db_mbox_row;

bool db_scan_mbox(const db_hasher *hasher, db_dialect dialect, db_listing *listing,
                  db_error *error);
