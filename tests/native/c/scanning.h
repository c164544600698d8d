/* What the TAR and mbox targets share. */
#pragma once

#include <stdio.h>
#include <unistd.h>

#include "listing.h"
#include "target.h"

static bool scan(const db_hasher *hasher, uint8_t option, db_listing *listing, db_error *error);

/* With the option's top bit the input is a file, which goes through the reader's window. */
void try_input(const db_kernels *kernels, uint8_t option, const uint8_t *data, size_t size,
               db_sha256 *summary) {
    static FILE *file;
    db_source source = {data, -1, size};
    if (option & 128) {
        if (!file && !(file = tmpfile())) abort();
        source = (db_source){NULL, fileno(file), size};
        if (pwrite(source.fd, data, size, 0) != (ssize_t)size) abort();
    }
    db_listing listing = {0};
    db_error error = {0};
    if (scan(&(db_hasher){kernels, &source, option & 64 ? 3 : 1}, option, &listing, &error)) {
        sum_up(summary, listing.digests.data, listing.digests.size);
        sum_up(summary, listing.names.data, listing.names.size);
    } else {
        sum_up_error(summary, &error);
    }
    db_listing_free(&listing);
}
