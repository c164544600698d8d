#include "tar_fields.h"

static bool base_256(const uint8_t *field, size_t size, int64_t *value) {
    /* The top bit marks the form; the rest is two's complement. */
    int64_t number = (field[0] & 0x3f) - (field[0] & 0x40);
    for (size_t i = 1; i < size; i++) {
        if (number > INT64_MAX / 256 || number < INT64_MIN / 256) return false;
        number = number * 256 + field[i];
    }
    *value = number;
    return true;
}

bool db_tar_number(const uint8_t *field, size_t size, int64_t *value) {
    if (field[0] & 0x80) return base_256(field, size, value);
    size_t at = 0;
    while (at < size && field[at] == ' ') at++;
    int64_t number = 0;
    for (; at < size && field[at] >= '0' && field[at] <= '7'; at++)
        number = number * 8 + (field[at] - '0');
    *value = number;
    while (at < size && field[at] == ' ') at++;
    return at == size || field[at] == 0;
}

/* Whole seconds, rounded towards zero. */
static bool pax_time(const uint8_t *text, size_t size, int64_t *value) {
    const uint8_t *point = memchr(text, '.', size);
    size_t whole = point ? (size_t)(point - text) : size;
    bool negative = whole && text[0] == '-';
    if (!db_decimal(text + negative, whole - negative, value)) return false;
    if (negative) *value = -*value;
    return true;
}

static bool pax_text(db_array *target, const uint8_t *text, size_t size, db_error *error) {
    target->size = 0;
    return !memchr(text, 0, size) && db_append(target, text, size, error);
}

static bool pax_map(db_tar_extras *extras, const uint8_t *text, size_t size, db_error *error) {
    extras->is_sparse = true;
    for (const uint8_t *end = text + size;;) {
        const uint8_t *comma = memchr(text, ',', end - text);
        int64_t number;
        if (!db_decimal(text, (comma ? comma : end) - text, &number) ||
            !db_append(&extras->map, &number, sizeof number, error))
            return false;
        if (!comma) return true;
        text = comma + 1;
    }
}

static bool apply_record(db_tar_extras *x, const uint8_t *key, size_t key_size,
                         const uint8_t *value, size_t size, db_error *error) {
#define KEY_IS(name) (key_size == sizeof name - 1 && memcmp(key, name, key_size) == 0)
    if (KEY_IS("path")) return pax_text(&x->path, value, size, error);
    if (KEY_IS("linkpath")) return pax_text(&x->link, value, size, error);
    /* An empty value takes an earlier one back. */
    if (KEY_IS("size")) return !(x->has_size = size) || db_decimal(value, size, &x->size);
    if (KEY_IS("mtime")) return !(x->has_mtime = size) || pax_time(value, size, &x->mtime);
    if (KEY_IS("GNU.sparse.name")) return pax_text(&x->sparse_name, value, size, error);
    if (KEY_IS("GNU.sparse.size") || KEY_IS("GNU.sparse.realsize")) {
        x->is_sparse = x->has_real_size = true;
        return db_decimal(value, size, &x->real_size);
    }
    if (KEY_IS("GNU.sparse.map") || KEY_IS("GNU.sparse.offset") || KEY_IS("GNU.sparse.numbytes"))
        return pax_map(x, value, size, error);
    if (KEY_IS("GNU.sparse.major")) {
        x->is_sparse = true;
        x->map_is_in_data = size == 1 && *value == '1';
        return x->map_is_in_data || (size == 1 && *value == '0');
    }
    return true;
}

bool db_tar_apply_pax(db_tar_extras *extras, const uint8_t *data, size_t size, uint64_t offset,
                      db_error *error) {
    /* Each record is "LENGTH key=value\n", and LENGTH counts all of it. */
    for (size_t at = 0; at < size && data[at];) {
        const uint8_t *record = data + at, *space = memchr(record, ' ', size - at), *equals = NULL;
        int64_t length = 0;
        if (space && db_decimal(record, space - record, &length) && (uint64_t)length <= size - at &&
            length > space - record && record[length - 1] == '\n')
            equals = memchr(space, '=', record + length - space);
        if (!equals || !apply_record(extras, space + 1, equals - space - 1, equals + 1,
                                     record + length - equals - 2, error))
            return db_malformed(error, "bad pax record", offset + at);
        at += length;
    }
    return true;
}

void db_tar_extras_free(db_tar_extras *extras) {
    db_array_free(&extras->path);
    db_array_free(&extras->link);
    db_array_free(&extras->sparse_name);
    db_array_free(&extras->map);
    *extras = (db_tar_extras){0};
}
