/* A target runs one input at one kernel level, and sums up all that came of it. */
#pragma once

#include "sha256.h"

/* Each file that defines this is one fuzzer. `option` is the input's first byte. */
void try_input(const db_kernels *kernels, uint8_t option, const uint8_t *data, size_t size,
               db_sha256 *summary);

void sum_up(db_sha256 *summary, const void *data, size_t size);
void sum_up_error(db_sha256 *summary, const db_error *error);

/* Aborts unless every level gives the same summary. */
void try_every_level(const uint8_t *data, size_t size, uint8_t digest[32]);
