#include "mbox.h"

#include <strings.h>

#include "mbox_separator.h"

enum { LONGEST_LINE = 1000 };

typedef struct {
    db_batch batch;
    const db_kernels *kernels;
    db_error *error;
    db_dialect dialect;
    uint64_t size;
    bool writer_omits_dates;
} scan;

static bool has_text(scan *s, uint64_t at, const char *text) {
    size_t available, size = strlen(text);
    const uint8_t *bytes = db_view(&s->batch.reader, at, size, &available);
    return available >= size && memcmp(bytes, text, size) == 0;
}

static size_t line_break_at(scan *s, uint64_t at) {
    return has_text(s, at, "\n") ? 1 : has_text(s, at, "\r\n") ? 2 : 0;
}

/* The length of the empty line that ends at `at`, or 0. */
static size_t empty_line_before(scan *s, uint64_t at) {
    if (at >= 3 && has_text(s, at - 3, "\n\r\n")) return 2;
    return at >= 2 && has_text(s, at - 2, "\n\n");
}

static uint64_t next_line(scan *s, uint64_t at) {
    for (size_t available;; at += available) {
        const uint8_t *bytes = db_view(&s->batch.reader, at, 1, &available);
        const uint8_t *feed = memchr(bytes, '\n', available);
        if (feed) return at + (feed - bytes) + 1;
        if (!available) return s->size;
    }
}

/* The first line from `at` on that begins with a or b, or the end. `at` is never 0. */
static uint64_t find_line(scan *s, uint64_t at, uint8_t a, uint8_t b) {
    for (size_t available;; at += available - 1) {
        const uint8_t *bytes = db_view(&s->batch.reader, at - 1, 2, &available);
        if (available < 2) return s->size;
        size_t found = s->kernels->find_line(bytes, available, a, b);
        if (found < available) return at - 1 + found;
    }
}

/* A line's text after its first `skip` bytes, without blanks around it; NULL if it is too long. */
static const uint8_t *rest_of_line(scan *s, uint64_t at, size_t skip, size_t *size) {
    const uint8_t *text = db_view(&s->batch.reader, at, LONGEST_LINE + 1, size);
    const uint8_t *end = memchr(text, '\n', DB_MIN(*size, LONGEST_LINE));
    if (!end && *size > LONGEST_LINE) return NULL;
    if (!end) end = text + *size;
    text += DB_MIN(skip, (size_t)(end - text));
    while (text < end && (*text == ' ' || *text == '\t')) text++;
    while (end > text && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\r')) end--;
    *size = end - text;
    return text;
}

static bool is_header_field(scan *s, uint64_t at) {
    size_t available, length = 0;
    const uint8_t *text = db_view(&s->batch.reader, at, LONGEST_LINE, &available);
    available = DB_MIN(available, LONGEST_LINE);
    while (length < available && text[length] > ' ' && text[length] < 127 && text[length] != ':')
        length++;
    return length && length < available && text[length] == ':';
}

static bool is_dated(scan *s, uint64_t at) {
    size_t size;
    const uint8_t *text = rest_of_line(s, at, 5, &size);
    return text && db_is_dated_separator(text, size);
}

static bool is_separator(scan *s, uint64_t at) {
    if (!has_text(s, at, "From ")) return false;
    if (is_dated(s, at)) return true;
    size_t size;
    const uint8_t *text = rest_of_line(s, at, 5, &size);
    bool is_bare = text && (size == 0 || (size == 1 && *text == '-'));
    return (is_bare || (s->writer_omits_dates && empty_line_before(s, at))) &&
           is_header_field(s, next_line(s, at));
}

/* Finds where Content-Length puts the end of the message at `at`, and where that header stands. */
static bool stated_end(scan *s, uint64_t at, uint64_t *end, uint64_t *header) {
    static const char name[] = "content-length:";
    int64_t length = -1;
    for (;; at = next_line(s, at)) {
        size_t size;
        const uint8_t *text = db_view(&s->batch.reader, at, sizeof name, &size);
        if (!size) return false;
        if (*text == '\n' || (size > 1 && text[0] == '\r' && text[1] == '\n')) break;
        if ((*text | 0x20) == 'c' && size >= sizeof name - 1 &&
            strncasecmp((const char *)text, name, sizeof name - 1) == 0) {
            text = rest_of_line(s, at, sizeof name - 1, &size);
            if (!text || !db_decimal(text, size, &length)) length = -1;
            *header = at;
        } else if (*text == 'F' && is_separator(s, at)) {
            return false;
        }
    }
    *end = at + line_break_at(s, at) + (uint64_t)length;
    return length >= 0;
}

/* Finds the next message by Content-Length. It counts only if it leads to a separator or the end.
 */
static bool follow_length(scan *s, uint64_t start, uint64_t *end, uint64_t *next) {
    uint64_t header = 0, stated;
    bool binding = s->dialect == DB_MBOXCL || s->dialect == DB_MBOXCL2;
    if ((!binding && s->dialect != DB_AS_STORED) || !stated_end(s, start, &stated, &header))
        return false;
    uint64_t landing = stated + line_break_at(s, stated);
    if (landing != s->size && !(has_text(s, landing - 1, "\n") && is_separator(s, landing)))
        return binding && db_malformed(s->error, "Content-Length leads to no separator", header);
    *next = landing;
    *end = binding ? stated : landing - empty_line_before(s, landing);
    return true;
}

static uint64_t find_separator(scan *s, uint64_t at) {
    while ((at = find_line(s, at, 'F', 'F')) < s->size && !is_separator(s, at)) at++;
    return at;
}

/* Describes the message, leaving out one '>' of each quoted "From " line. */
static bool add_contents(scan *s, uint64_t start, uint64_t end) {
    bool unquotes = s->dialect != DB_AS_STORED && s->dialect != DB_MBOXCL2;
    /* Stopping at 'F' too ends the search at the next separator. */
    for (uint64_t line = start; unquotes && (line = find_line(s, line, '>', 'F')) < end; line++) {
        uint64_t text = line;
        while (has_text(s, text, ">")) text++;
        bool is_quoted = s->dialect == DB_MBOXRD ? text > line : text == line + 1;
        if (!is_quoted || text + 5 > end || !has_text(s, text, "From ")) continue;
        if (!db_batch_extend(&s->batch, start, line - start)) return false;
        start = line + 1;
    }
    return db_batch_extend(&s->batch, start, end - start);
}

bool db_scan_mbox(const db_hasher *hasher, db_dialect dialect, db_listing *listing,
                  db_error *error) {
    scan s = {
        .kernels = hasher->kernels,
        .error = error,
        .dialect = dialect,
        .size = hasher->source->size,
    };
    db_batch_init(&s.batch, hasher, listing, error);
    uint64_t at = has_text(&s, 0, "\xef\xbb\xbf") ? 3 : 0;
    for (size_t empty; (empty = line_break_at(&s, at));) at += empty;
    if (at < s.size && !has_text(&s, at, "From "))
        db_malformed(error, "not an mbox: the first line does not begin with \"From \"", at);
    s.writer_omits_dates = !is_dated(&s, at);

    while (at < s.size && !db_failed(error)) {
        db_mbox_row row = {.separator = at, .offset = next_line(&s, at)};
        uint64_t end = 0;
        if (!follow_length(&s, row.offset, &end, &at)) {
            at = find_separator(&s, row.offset);
            end = at > row.offset ? at - empty_line_before(&s, at) : at;
        }
        /* Only a file that changes under us can put the end before the start. */
        if (end < row.offset) db_malformed(error, "the file changed while it was read", end);
        if (db_failed(error) || !add_contents(&s, row.offset, end)) break;
        row.stored_size = end - row.offset, row.size = s.batch.open.size;
        if (db_append(&listing->rows, &row, sizeof row, error)) db_batch_end_message(&s.batch);
    }
    return db_batch_finish(&s.batch);
}
