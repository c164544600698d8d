/* The option's bits: 0 and 1 the encoding, 2 stuffed, 3 SHA-256, 4 feed in two pieces. */
#include "body.h"
#include "target.h"

/* False if the decoder failed, or stopped before the end. */
static bool feed(db_body *body, const uint8_t *in, size_t size, db_sha256 *summary) {
    db_error error = {0};
    size_t consumed = 0, written = 0;
    uint8_t *out = malloc(db_body_bound(body, size));
    if (db_body_feed(body, in, size, &consumed, out, &written, &error)) {
        sum_up(summary, out, written);
        sum_up(summary, &consumed, sizeof consumed);
    } else {
        sum_up_error(summary, &error);
    }
    free(out);
    return !db_failed(&error) && consumed == size;
}

void try_input(const db_kernels *kernels, uint8_t option, const uint8_t *data, size_t size,
               db_sha256 *summary) {
    db_body body = {kernels, option & 3, option & 4, .wants_sha256 = option & 8,
                    .wants_crc32 = true};
    db_sha256_init(&body.sha256);
    const uint8_t *middle = option & 16 ? memchr(data + size / 2, '\n', size - size / 2) : NULL;
    size_t first = middle ? (size_t)(middle + 1 - data) : 0;
    if (!feed(&body, data, first, summary) || !feed(&body, data + first, size - first, summary))
        return;
    db_error error = {0};
    uint8_t digest[32];
    if (db_body_finish(&body, digest, &error)) sum_up(summary, digest, sizeof digest);
    else sum_up_error(summary, &error);
    sum_up(summary, &body.crc32, sizeof body.crc32);
}
