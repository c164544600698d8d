#include "mbox.h"

#include <strings.h>

#include "mbox_separator.h"

enum { LONGEST_LINE = 1000, MOST_HEADER_LINES = 200, LONGEST_WAY_BACK = 32 << 10 };

static const char BOM[] = "\xef\xbb\xbf";

typedef struct {
    db_batch batch;
    const db_kernels *kernels;
    db_error *error;
    db_dialect dialect;
    uint64_t size;
    db_from_line first, latest; /* of the separators so far */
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

static db_from_line from_line(scan *s, uint64_t at) {
    size_t size;
    const uint8_t *text = rest_of_line(s, at, 5, &size);
    return text ? db_classify_from_line(text, size) : DB_PROSE;
}

static bool is_header_field(scan *s, uint64_t at) {
    size_t available;
    const uint8_t *text = db_view(&s->batch.reader, at, LONGEST_LINE, &available);
    return db_field_name(text, DB_MIN(available, LONGEST_LINE));
}

/* Whether header fields begin at `at`, of which `wanted` are those of mail. */
static bool has_mail_fields(scan *s, uint64_t at, int wanted) {
    for (int line = 0; wanted && line < MOST_HEADER_LINES; line++, at = next_line(s, at)) {
        size_t available;
        const uint8_t *text = db_view(&s->batch.reader, at, LONGEST_LINE, &available);
        if (line && available && (*text == ' ' || *text == '\t')) continue;
        size_t name = db_field_name(text, DB_MIN(available, LONGEST_LINE));
        if (!name) break;
        wanted -= db_is_mail_field(text, name);
    }
    return !wanted;
}

/* The less a line looks like a separator, the more must the lines after it look like mail. */
static bool is_separator(scan *s, uint64_t at) {
    if (!has_text(s, at, "From ")) return false;
    db_from_line kind = from_line(s, at);
    uint64_t next = next_line(s, at);
    switch (kind) {
    case DB_DAEMON: /* Python's mailbox writes it before any text, with or without headers. */
        return true;
    case DB_DATED: /* A message may have brought its envelope line along. */
        if (has_text(s, next, ">From ") || has_text(s, next, "From ")) next = next_line(s, next);
        return is_header_field(s, next);
    case DB_BARE:
        return is_header_field(s, next);
    case DB_PATCH: /* After a message that is no patch it is pasted, unless that would be quoted. */
        return (s->latest == DB_PATCH || s->dialect == DB_MBOXO || s->dialect == DB_MBOXRD) &&
               is_header_field(s, next);
    case DB_LIKELY:
        return has_mail_fields(s, next, s->first <= DB_LIKELY ? 1 : 2);
    default:
        return (s->first == DB_PROSE ||
                (kind == DB_WORD && (s->first <= DB_LIKELY || s->first == DB_BARE))) &&
               empty_line_before(s, at) && has_mail_fields(s, next, 1);
    }
}

/* Whether the "From " at `at`, inside a line, is the start of a file that `cat` joined on. */
static bool is_joined(scan *s, uint64_t line, uint64_t at) {
    if (has_text(s, at - 1, " ") || has_text(s, at - 1, "\t") || has_text(s, at - 1, ":"))
        return false;
    while (line < at && (has_text(s, line, ">") || has_text(s, line, " "))) line++;
    db_from_line kind = from_line(s, at);
    return line < at && kind >= DB_LIKELY && kind != DB_PATCH &&
           has_mail_fields(s, next_line(s, at), 2);
}

/* The first joined separator in the lines from `line` up to `end`, or 0. */
static uint64_t find_joined(scan *s, uint64_t line, uint64_t end) {
    for (uint64_t at = line; at < end;) {
        size_t available;
        const uint8_t *bytes = db_view(&s->batch.reader, at, 1, &available);
        if (!available) break;
        available = DB_MIN(available, end - at);
        size_t found = s->kernels->find_byte(bytes, available, 'F', '\n');
        at += found;
        if (found == available) continue;
        if (bytes[found] == '\n') line = at + 1;
        else if (at > line && has_text(s, at, "From ") && is_joined(s, line, at)) return at;
        at++;
    }
    return 0;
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

/* Searching all text for joined separators would halve the speed, so only the lines before each
   From field are searched. */
static uint64_t find_separator(scan *s, uint64_t at) {
    for (uint64_t searched = at; (at = find_line(s, at, 'F', 'F')) < s->size; at++) {
        if (is_separator(s, at)) break;
        if (!has_text(s, at, "From:")) continue;
        if (at - searched > LONGEST_WAY_BACK) searched = at - LONGEST_WAY_BACK;
        uint64_t joined = find_joined(s, searched, at);
        if (joined) return joined;
        searched = at;
    }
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
    uint64_t at = has_text(&s, 0, BOM) ? 3 : 0;
    for (size_t empty; (empty = line_break_at(&s, at));) at += empty;
    if (at < s.size && !has_text(&s, at, "From "))
        db_malformed(error, "not an mbox: the first line does not begin with \"From \"", at);
    s.first = from_line(&s, at);

    while (at < s.size && !db_failed(error)) {
        db_mbox_row row = {.separator = at, .offset = next_line(&s, at)};
        uint64_t end = 0;
        s.latest = from_line(&s, at);
        if (!follow_length(&s, row.offset, &end, &at)) {
            at = find_separator(&s, row.offset);
            bool has_bom = at < s.size && at >= row.offset + 3 && has_text(&s, at - 3, BOM);
            end = has_bom ? at - 3 : at;
            if (end > row.offset) end -= empty_line_before(&s, end);
        }
        /* Only a file that changes under us can put the end before the start. */
        if (end < row.offset) db_malformed(error, "the file changed while it was read", end);
        if (db_failed(error) || !add_contents(&s, row.offset, end)) break;
        row.stored_size = end - row.offset, row.size = s.batch.open.size;
        if (db_append(&listing->rows, &row, sizeof row, error)) db_batch_end_message(&s.batch);
    }
    return db_batch_finish(&s.batch);
}
