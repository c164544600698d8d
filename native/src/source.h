/* Random access to bytes in memory or in a file.

   Files are read, never mapped: a mapped file that shrinks kills the process with SIGBUS. */
#pragma once

#include "base.h"

enum { DB_LONGEST_VIEW = 4096 };

typedef struct {
    const uint8_t *memory; /* used if fd < 0 */
    int fd;
    uint64_t size;
} db_source;

/* One thread's window onto a source. */
typedef struct {
    const db_source *source;
    db_error *error;
    uint8_t *window;
    uint64_t start;
    size_t filled;
    bool (*before_move)(void *owner); /* optional; false stops the read */
    void *owner;
} db_reader;

void db_reader_free(db_reader *reader);

/* Shows the bytes from `offset` on: `need` of them or more, unless the source ends first.
   A failure sets the error and looks like the end. The next call may move the window. */
const uint8_t *db_view(db_reader *reader, uint64_t offset, size_t need, size_t *available);

/* A range of the source if it is in memory or in the window as it stands, else NULL. */
const uint8_t *db_peek(const db_reader *reader, uint64_t offset, uint64_t size);

/* Both copy a range that lies within the source; the second leaves the window where it is. */
bool db_read(db_reader *reader, uint64_t offset, uint8_t *out, size_t size);
bool db_read_directly(db_reader *reader, uint64_t offset, uint8_t *out, size_t size);
