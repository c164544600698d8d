#include "tar.h"

#include <errno.h>

#include "tar_fields.h"
#include "tar_links.h"

enum { BLOCK = 512, LONGEST_EXTENDED_HEADER = 64 << 20 };

/* Where the fields of a header begin. */
enum {
    MODE = 100,
    SIZE = 124,
    MTIME = 136,
    CHECKSUM = 148,
    TYPE = 156,
    LINK = 157,
    MAGIC = 257,
    PREFIX = 345,
    GNU_MAP = 386,
    GNU_REAL_SIZE = 483
};

typedef struct {
    db_batch batch;
    db_listing *listing;
    db_error *error;
    uint64_t at, size, holes_left;
    bool needs_marker;
    const uint8_t *header;         /* in the window, so good only until the next read */
    uint64_t header_at, member_at; /* member_at is that of the member's first extended header */
    db_tar_extras extras, global;
} walk;

static bool fail(walk *w, const char *cause) { return db_malformed(w->error, cause, w->header_at); }

static bool truncated(walk *w, const char *cause) { return db_malformed(w->error, cause, w->size); }

static bool next_block(walk *w, const uint8_t **block) {
    size_t available;
    if (w->size - w->at < BLOCK) return truncated(w, "truncated inside a header");
    *block = db_view(&w->batch.reader, w->at, BLOCK, &available);
    w->at += BLOCK;
    return available;
}

static uint64_t whole_blocks(uint64_t size) { return (size + BLOCK - 1) / BLOCK * BLOCK; }

static bool skip_data(walk *w, uint64_t size) {
    uint64_t padded = whole_blocks(size);
    if (padded > w->size - w->at) return truncated(w, "truncated inside a member");
    w->at += padded;
    return true;
}

static bool checksum_holds(const uint8_t *header) {
    /* The sum of half a block fits 16 bits, of which a vector holds twice as many. */
    uint16_t front = 0, back = 0;
    for (int i = 0; i < BLOCK / 2; i++) front += header[i], back += header[BLOCK / 2 + i];
    uint32_t sum = front + back + 8 * ' ', high = 0;
    for (int i = CHECKSUM; i < CHECKSUM + 8; i++) sum -= header[i];
    int64_t stated;
    if (header[CHECKSUM] & 0x80 || !db_tar_number(header + CHECKSUM, 8, &stated)) return false;
    if (stated == sum) return true;
    /* Old systems summed signed bytes. */
    for (int i = 0; i < BLOCK; i++) high += (i < CHECKSUM || i >= CHECKSUM + 8) && header[i] > 127;
    return stated == (int64_t)sum - 256 * high;
}

static bool read_extended_header(walk *w, uint8_t type, uint64_t size) {
    uint64_t start = w->at;
    if (size > LONGEST_EXTENDED_HEADER) return fail(w, "extended header of more than 64 MiB");
    if (!skip_data(w, size)) return false;
    uint8_t *data = malloc(size + 1);
    if (!data) return db_system_error(w->error, ENOMEM);
    bool ok = db_read(&w->batch.reader, start, data, size);
    if (ok && (type == 'L' || type == 'K')) {
        db_array *name = type == 'L' ? &w->extras.path : &w->extras.link;
        name->size = 0;
        ok = db_append(name, data, strnlen((char *)data, size), w->error);
    } else if (ok) {
        ok = db_tar_apply_pax(type == 'g' ? &w->global : &w->extras, data, size, start, w->error);
    }
    free(data);
    const db_tar_extras *g = &w->global;
    if (g->path.size || g->link.size || g->sparse_name.size || g->has_size || g->is_sparse)
        return fail(w, "a global pax header sets a name or a size");
    return ok;
}

/* Old GNU form: four entries in the header, then blocks of 21 for as long as a flag is set. */
static bool read_gnu_map(walk *w) {
    const uint8_t *entries = w->header + GNU_MAP;
    w->extras.is_sparse = true;
    w->extras.has_real_size = db_tar_number(w->header + GNU_REAL_SIZE, 12, &w->extras.real_size);
    for (int count = 4;; count = 21) {
        for (int i = 0; i < count && entries[24 * i + 12]; i++) {
            int64_t pair[2];
            if (!db_tar_number(entries + 24 * i, 12, &pair[0]) ||
                !db_tar_number(entries + 24 * i + 12, 12, &pair[1]))
                return fail(w, "bad sparse map");
            if (!db_append(&w->extras.map, pair, sizeof pair, w->error)) return false;
        }
        if (!entries[24 * count]) return true;
        if (!next_block(w, &entries)) return false;
    }
}

/* pax form 1.0: the data begins with a count and the pairs, one number a line. */
static bool read_map_in_data(walk *w, uint64_t *start, uint64_t end) {
    uint64_t at = *start;
    for (uint64_t wanted = 1, got = 0; got < wanted; got++) {
        size_t available;
        const uint8_t *text = db_view(&w->batch.reader, at, 32, &available);
        available = DB_MIN(DB_MIN(available, 32), end - at);
        const uint8_t *feed = memchr(text, '\n', available);
        int64_t number;
        if (!feed || !db_decimal(text, feed - text, &number)) return fail(w, "bad sparse map");
        at += feed - text + 1;
        if (got == 0) wanted += 2 * (uint64_t)number;
        else if (!db_append(&w->extras.map, &number, sizeof number, w->error)) return false;
    }
    *start = whole_blocks(at);
    return *start <= end || fail(w, "bad sparse map");
}

static bool add_hole(walk *w, uint64_t size) {
    if (size > w->holes_left)
        return fail(w, "sparse members have more holes than the limit allows");
    w->holes_left -= size;
    return db_batch_extend(&w->batch, DB_HOLE, size);
}

static bool add_sparse_contents(walk *w, uint64_t start, uint64_t end) {
    const db_tar_extras *x = &w->extras;
    if (x->map_is_in_data && !read_map_in_data(w, &start, end)) return false;
    const int64_t *map = x->map.data;
    size_t count = x->map.size / sizeof *map;
    if (!x->has_real_size || x->real_size < 0 || count % 2) return fail(w, "bad sparse map");
    int64_t filled = 0;
    for (size_t i = 0; i < count; i += 2) {
        int64_t offset = map[i], size = map[i + 1];
        if (offset < filled || size < 0 || size > x->real_size - offset ||
            (uint64_t)size > end - start)
            return fail(w, "bad sparse map");
        if (!add_hole(w, offset - filled) || !db_batch_extend(&w->batch, start, size)) return false;
        filled = offset + size, start += size;
    }
    return start == end ? add_hole(w, x->real_size - filled) : fail(w, "bad sparse map");
}

static bool add_field(walk *w, int field, size_t size) {
    /* Not strnlen: knowing its bound, gcc copies with an instruction that is slow to start. */
    const uint8_t *text = w->header + field, *end = memchr(text, 0, size);
    return db_append(&w->listing->names, text, end ? (size_t)(end - text) : size, w->error);
}

static bool add_path(walk *w) {
    db_array *names = &w->listing->names;
    const db_array *given = w->extras.sparse_name.size ? &w->extras.sparse_name : &w->extras.path;
    if (given->size) return db_append(names, given->data, given->size, w->error);
    /* GNU's magic differs, and it keeps times where ustar has the prefix. */
    bool has_prefix = memcmp(w->header + MAGIC, "ustar", 6) == 0 && w->header[PREFIX];
    if (has_prefix && !(add_field(w, PREFIX, 155) && db_append(names, "/", 1, w->error)))
        return false;
    return add_field(w, 0, 100);
}

static bool add_names(walk *w, db_tar_row *row) {
    db_array *names = &w->listing->names;
    const db_array *link = &w->extras.link;
    row->path = names->size;
    if (!add_path(w)) return false;
    if (names->size == row->path) return fail(w, "member without a name");
    const char *text = names->data;
    /* Before ustar, only the slash told a folder. */
    if (row->kind == DB_FILE && text[names->size - 1] == '/') row->kind = DB_FOLDER;
    while (row->kind == DB_FOLDER && names->size > row->path + 1 && text[names->size - 1] == '/')
        names->size--;
    if (!db_append(names, "", 1, w->error)) return false;
    if (row->kind != DB_HARD_LINK && row->kind != DB_SYMLINK) return true;
    row->link = names->size;
    return (link->size ? db_append(names, link->data, link->size, w->error)
                       : add_field(w, LINK, 100)) &&
           db_append(names, "", 1, w->error);
}

static bool add_member(walk *w, uint8_t type, uint64_t size) {
    const db_tar_extras *x = &w->extras;
    /* POSIX reads any unknown type as a regular file. 'D' is GNU's folder with a listing. */
    bool has_no_data = type >= '1' && type <= '6';
    db_tar_row *row = db_push(&w->listing->rows, sizeof *row, w->error);
    if (!row) return false;
    *row = (db_tar_row){.offset = w->member_at, .kind = has_no_data ? type - '0' : DB_FILE};
    if (type == 'D') row->kind = DB_FOLDER;
    int64_t mode;
    if (!db_tar_number(w->header + MODE, 8, &mode) ||
        !db_tar_number(w->header + MTIME, 12, &row->mtime))
        return fail(w, "bad number in a header");
    row->mode = mode & 07777;
    if (x->has_mtime || w->global.has_mtime) row->mtime = x->has_mtime ? x->mtime : w->global.mtime;
    if (x->has_size) size = x->size;
    if (!add_names(w, row) || (type == 'S' && !read_gnu_map(w))) return false;

    uint64_t start = w->at;
    /* A folder has no data whatever its size, also where only its slash tells it. */
    has_no_data |= row->kind == DB_FOLDER && (type == 0 || type == '0');
    if (!has_no_data && !skip_data(w, size)) return false;
    row->has_contents = row->kind == DB_FILE;
    if (row->has_contents && !(x->is_sparse ? add_sparse_contents(w, start, start + size)
                                            : db_batch_extend(&w->batch, start, size)))
        return false;
    row->size = w->batch.open.size;
    bool has_extras = w->member_at != w->header_at || type == 'S';
    if (has_extras) db_tar_extras_free(&w->extras);
    return db_batch_end_message(&w->batch);
}

static void prefetch_next_header(const walk *w, uint64_t size) {
    uint64_t at = w->at + whole_blocks(size);
    const uint8_t *next = at + BLOCK <= w->size ? db_peek(&w->batch.reader, at, BLOCK) : NULL;
    for (int i = 0; next && i < BLOCK; i += 64) __builtin_prefetch(next + i);
}

static bool take_header(walk *w) {
    int64_t size;
    uint8_t type = w->header[TYPE];
    if (!checksum_holds(w->header)) return fail(w, "bad header checksum");
    if (!db_tar_number(w->header + SIZE, 12, &size) || size < 0)
        return fail(w, "bad number in a header");
    prefetch_next_header(w, size);
    if (type == 'M') return fail(w, "member continued from another volume");
    if (type == 'x' || type == 'X' || type == 'L' || type == 'K')
        return read_extended_header(w, type, size);
    bool belongs_to_no_member = w->member_at == w->header_at;
    bool ok = type == 'g'   ? read_extended_header(w, type, size)
              : type == 'V' ? skip_data(w, size)
                            : add_member(w, type, size);
    if (belongs_to_no_member || (type != 'g' && type != 'V')) w->member_at = w->at;
    return ok;
}

static size_t leading_zeros(const uint8_t *bytes, size_t size) {
    size_t count = 0;
    for (uint64_t word; count + 8 <= size && (memcpy(&word, bytes + count, 8), word == 0);)
        count += 8;
    while (count < size && !bytes[count]) count++;
    return count;
}

static bool is_header(walk *w, uint64_t at) {
    size_t available = 0;
    const uint8_t *block =
        w->size - at < BLOCK ? NULL : db_view(&w->batch.reader, at, BLOCK, &available);
    return available && checksum_holds(block);
}

/* Called after a zero block. Leaves `at` at the end, or at the next of several archives. */
static bool take_end_marker(walk *w, bool concatenated) {
    if (w->member_at != w->header_at) return fail(w, "extended header without a member");
    for (size_t available = 0, zeros = 0; zeros == available && w->at < w->size; w->at += zeros) {
        const uint8_t *bytes = db_view(&w->batch.reader, w->at, 1, &available);
        if (!available) return false;
        available = DB_MIN(available, w->size - w->at);
        zeros = leading_zeros(bytes, available);
    }
    bool is_whole = w->at - w->header_at >= 2 * BLOCK;
    if (w->at == w->size)
        return is_whole || !w->needs_marker || truncated(w, "truncated inside the end marker");
    if (!concatenated || !is_header(w, w->at - w->at % BLOCK))
        return db_malformed(w->error,
                            is_whole ? "data after the end marker" : "data after a lone zero block",
                            w->at);
    w->member_at = w->at -= w->at % BLOCK;
    db_tar_extras_free(&w->global);
    return true;
}

bool db_scan_tar(const db_hasher *hasher, db_tar_options options, db_listing *listing,
                 db_error *error) {
    walk w = {
        .listing = listing,
        .error = error,
        .size = options.end ? DB_MIN(options.end, hasher->source->size) : hasher->source->size,
        .needs_marker = !options.end,
        .holes_left = options.most_hole_bytes,
    };
    db_batch_init(&w.batch, hasher, listing, error);
    for (bool goes_on = true; goes_on;) {
        w.header_at = w.at;
        if (w.at == w.size && w.at == w.member_at && !w.needs_marker) goes_on = false;
        else if (w.at == w.size) goes_on = truncated(&w, "truncated: the end marker is missing");
        else if (!next_block(&w, &w.header)) goes_on = false;
        else if (leading_zeros(w.header, BLOCK) < BLOCK) goes_on = take_header(&w);
        else goes_on = take_end_marker(&w, options.concatenated) && w.at < w.size;
    }
    db_tar_extras_free(&w.extras);
    db_tar_extras_free(&w.global);
    return db_batch_finish(&w.batch) && db_tar_resolve_links(listing, error);
}
