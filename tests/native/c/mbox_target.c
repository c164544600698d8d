/* The option's low three bits choose the dialect. */
#include "mbox.h"
#include "scanning.h"

static bool scan(const db_hasher *hasher, uint8_t option, db_listing *listing, db_error *error) {
    return db_scan_mbox(hasher, (option & 7) % (DB_MBOXCL2 + 1), listing, error);
}
