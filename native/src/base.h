/* Errors, growing arrays and numbers, which every part of the core uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define DB_MIN(a, b) ((a) < (b) ? (a) : (b))

/* Either bad data (cause and offset) or a failed system call (errno). The first one is kept. */
typedef struct {
    const char *cause;
    uint64_t offset;
    int errnum;
} db_error;

static inline bool db_failed(const db_error *error) { return error->cause || error->errnum; }

/* Both return false, so that a caller can fail in one statement. */
bool db_malformed(db_error *error, const char *cause, uint64_t offset);
bool db_system_error(db_error *error, int errnum);

/* Bytes that grow at the end. Growing moves them, so refer to contents by index. */
typedef struct {
    void *data;
    size_t size, capacity;
} db_array;

/* Makes room for `size` more bytes. */
bool db_grow(db_array *array, size_t size, db_error *error);
void db_array_free(db_array *array);

/* Adds `size` bytes, at least one, for the caller to fill. NULL on failure. */
static inline void *db_push(db_array *array, size_t size, db_error *error) {
    if (size > array->capacity - array->size && !db_grow(array, size, error)) return NULL;
    array->size += size;
    return (uint8_t *)array->data + array->size - size;
}

static inline bool db_append(db_array *array, const void *data, size_t size, db_error *error) {
    if (size == 0) return true;
    void *end = db_push(array, size, error);
    if (end) memcpy(end, data, size);
    return end;
}

/* Decimal digits and nothing else. */
bool db_decimal(const uint8_t *text, size_t size, int64_t *value);
