/* Holds the kernel levels against each other, for libFuzzer and for replay.c. */
#include <stdio.h>

#include "target.h"

void sum_up(db_sha256 *summary, const void *data, size_t size) {
    if (size) db_sha256_update(summary, db_kernels_at(0), data, size);
}

void sum_up_error(db_sha256 *summary, const db_error *error) {
    if (!error->cause) abort();
    sum_up(summary, error->cause, strlen(error->cause));
    sum_up(summary, &error->offset, sizeof error->offset);
}

void try_every_level(const uint8_t *data, size_t size, uint8_t digest[32]) {
    db_kernels_init(NULL);
    for (int level = 0; db_kernels_at(level); level++) {
        uint8_t ours[32];
        db_sha256 summary;
        db_sha256_init(&summary);
        if (size) try_input(db_kernels_at(level), data[0], data + 1, size - 1, &summary);
        db_sha256_final(&summary, db_kernels_at(0), level ? ours : digest);
        if (level && memcmp(ours, digest, 32) != 0) {
            fprintf(stderr, "the level %s differs from portable\n", db_kernels_at(level)->level);
            abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t digest[32];
    try_every_level(data, size, digest);
    return 0;
}
