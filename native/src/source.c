#include "source.h"

#include <errno.h>
#include <unistd.h>

enum { WINDOW = 384 << 10 };

void db_reader_free(db_reader *reader) {
    free(reader->window);
    reader->window = NULL;
}

bool db_read_directly(db_reader *reader, uint64_t offset, uint8_t *out, size_t size) {
    if (reader->source->fd < 0) {
        memcpy(out, reader->source->memory + offset, size);
        return true;
    }
    while (size) {
        ssize_t got = pread(reader->source->fd, out, size, (off_t)offset);
        if (got == 0)
            return db_malformed(reader->error, "the file shrank while it was read", offset);
        if (got < 0 && errno != EINTR) return db_system_error(reader->error, errno);
        if (got > 0) out += got, offset += got, size -= got;
    }
    return true;
}

static bool move_window(db_reader *reader, uint64_t offset) {
    if (!reader->window && !(reader->window = malloc(WINDOW)))
        return db_system_error(reader->error, ENOMEM);
    if (reader->before_move && !reader->before_move(reader->owner)) return false;
    /* Read ahead only while the caller goes straight on, not when it jumps over large members. */
    bool goes_on = offset >= reader->start && offset - reader->start < reader->filled + (16 << 10);
    size_t wanted = DB_LONGEST_VIEW + (goes_on ? 2 * reader->filled : 0);
    wanted = DB_MIN(DB_MIN(wanted, WINDOW), reader->source->size - offset);
    reader->start = offset;
    reader->filled = db_read_directly(reader, offset, reader->window, wanted) ? wanted : 0;
    return reader->filled;
}

const uint8_t *db_peek(const db_reader *reader, uint64_t offset, uint64_t size) {
    if (reader->source->fd < 0) return reader->source->memory + offset;
    bool is_inside = offset >= reader->start && offset + size <= reader->start + reader->filled;
    return is_inside ? reader->window + (offset - reader->start) : NULL;
}

const uint8_t *db_view(db_reader *reader, uint64_t offset, size_t need, size_t *available) {
    static const uint8_t nothing[1];
    const db_source *source = reader->source;
    *available = 0;
    if (offset >= source->size || db_failed(reader->error)) return nothing;
    if (source->fd < 0) {
        *available = source->size - offset;
        return source->memory + offset;
    }
    if (!db_peek(reader, offset, DB_MIN(need, source->size - offset)) &&
        !move_window(reader, offset))
        return nothing;
    *available = reader->start + reader->filled - offset;
    return reader->window + (offset - reader->start);
}

bool db_read(db_reader *reader, uint64_t offset, uint8_t *out, size_t size) {
    while (size) {
        size_t available;
        const uint8_t *bytes = db_view(reader, offset, 1, &available);
        if (!available) return db_malformed(reader->error, "the data ends too early", offset);
        available = DB_MIN(available, size);
        memcpy(out, bytes, available);
        out += available, offset += available, size -= available;
    }
    return true;
}
