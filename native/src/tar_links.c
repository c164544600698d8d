#include "tar_links.h"

#include <errno.h>

typedef struct {
    const char *name;
    size_t row;
} entry;

/* Extraction puts "/a", "./a" and "a" in the same place. */
static const char *without_root(const char *name) {
    while (name[0] == '/' || (name[0] == '.' && name[1] == '/')) name++;
    return name;
}

static int compare(const void *left, const void *right) {
    const entry *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

/* Sorted, not hashed, so that crafted names cannot make it quadratic. */
static const entry *latest_before(const entry *sorted, size_t count, entry wanted) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(&sorted[middle], &wanted) < 0) low = middle + 1;
        else high = middle;
    }
    return low && strcmp(sorted[low - 1].name, wanted.name) == 0 ? &sorted[low - 1] : NULL;
}

bool db_tar_resolve_links(db_listing *listing, db_error *error) {
    db_tar_row *rows = listing->rows.data;
    uint8_t (*digests)[32] = listing->digests.data;
    const char *names = listing->names.data;
    size_t count = listing->rows.size / sizeof *rows, first = 0;
    while (first < count && rows[first].kind != DB_HARD_LINK) first++;
    if (first == count) return true;

    entry *sorted = malloc(count * sizeof *sorted);
    if (!sorted) return db_system_error(error, ENOMEM);
    for (size_t i = 0; i < count; i++) sorted[i] = (entry){without_root(names + rows[i].path), i};
    qsort(sorted, count, sizeof *sorted, compare);
    for (size_t i = first; i < count; i++) {
        if (rows[i].kind != DB_HARD_LINK) continue;
        const entry *target =
            latest_before(sorted, count, (entry){without_root(names + rows[i].link), i});
        if (!target) {
            db_malformed(error, "hard link to a member that does not precede it", rows[i].offset);
            break;
        }
        rows[i].size = rows[target->row].size;
        rows[i].has_contents = rows[target->row].has_contents;
        memcpy(digests[i], digests[target->row], 32);
    }
    free(sorted);
    return !db_failed(error);
}
