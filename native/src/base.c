#include "base.h"

#include <errno.h>

bool db_malformed(db_error *error, const char *cause, uint64_t offset) {
    if (!db_failed(error)) *error = (db_error){.cause = cause, .offset = offset};
    return false;
}

bool db_system_error(db_error *error, int errnum) {
    if (!db_failed(error)) error->errnum = errnum;
    return false;
}

bool db_append(db_array *array, const void *data, size_t size, db_error *error) {
    if (size == 0) return true;
    if (size > array->capacity - array->size) {
        if (size > SIZE_MAX / 2 - array->size) return db_system_error(error, ENOMEM);
        size_t capacity = (array->size + size) * 3 / 2 + 256;
        void *grown = realloc(array->data, capacity);
        if (!grown) return db_system_error(error, ENOMEM);
        array->data = grown;
        array->capacity = capacity;
    }
    memcpy((uint8_t *)array->data + array->size, data, size);
    array->size += size;
    return true;
}

void db_array_free(db_array *array) {
    free(array->data);
    *array = (db_array){0};
}

bool db_decimal(const uint8_t *text, size_t size, int64_t *value) {
    *value = 0;
    for (size_t i = 0; i < size; i++) {
        int digit = text[i] - '0';
        if (digit < 0 || digit > 9 || *value > (INT64_MAX - digit) / 10) return false;
        *value = *value * 10 + digit;
    }
    return size > 0;
}
