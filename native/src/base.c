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

bool db_grow(db_array *array, size_t size, db_error *error) {
    if (size > SIZE_MAX / 2 - array->size) return db_system_error(error, ENOMEM);
    /* Small arrays move whenever they grow; large ones are remapped. */
    size_t needed = array->size + size;
    size_t capacity = (needed < 1 << 20 ? needed * 4 : needed * 3 / 2) + 256;
    void *grown = realloc(array->data, capacity);
    if (!grown) return db_system_error(error, ENOMEM);
    array->data = grown;
    array->capacity = capacity;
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
