#include "listing.h"

#include "sha256.h"

enum {
    MESSAGES_A_BATCH = 16384,
    LENGTH_CLASSES = 128,
    /* With more threads than this, reading twice is quicker than hashing on the parser's own. */
    MOST_THREADS_FOR_ONE_READ = 2,
};

void db_listing_free(db_listing *listing) {
    db_array_free(&listing->rows);
    db_array_free(&listing->digests);
    db_array_free(&listing->names);
}

static bool flush(db_batch *batch, db_array *messages) {
    size_t count = messages->size / sizeof(db_message);
    messages->size = 0;
    return !count || db_hash_many(batch->hasher, messages->data, count, batch->extents.data,
                                  batch->listing->digests.data, batch->reader.error);
}

/* The window is about to be dropped, so the gaps between its messages can take their padding. */
static void pad_in_place(const db_reader *reader, db_message *messages, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (messages[i].memory < messages[i - 1].memory + messages[i - 1].size) return;
    for (size_t i = 0; i < count; i++) {
        db_message *message = &messages[i];
        const uint8_t *next =
            i + 1 < count ? messages[i + 1].memory : reader->window + reader->filled;
        message->is_padded =
            64 * db_sha256_blocks(message->size) <= (size_t)(next - message->memory);
        if (message->is_padded)
            db_sha256_pad((uint8_t *)message->memory + message->size, message->size);
    }
}

static size_t length_class(const db_message *message) {
    return DB_MIN(db_sha256_blocks(message->size), LENGTH_CLASSES - 1);
}

/* Neighbours then end together, and few lanes are idle while the last ones drain. */
static void sort_longest_first(const db_message *messages, size_t count, db_message *sorted) {
    size_t ends[LENGTH_CLASSES] = {0};
    for (size_t i = 0; i < count; i++) ends[length_class(&messages[i])]++;
    for (size_t i = LENGTH_CLASSES - 1; i > 0; i--) ends[i - 1] += ends[i];
    for (size_t i = 0; i < count; i++) sorted[--ends[length_class(&messages[i])]] = messages[i];
}

static bool flush_window(void *owner) {
    db_batch *batch = owner;
    size_t size = batch->in_window.size, count = size / sizeof(db_message);
    if (!count) return true;
    if (!db_push(&batch->sorted, size, batch->reader.error)) return false;
    pad_in_place(&batch->reader, batch->in_window.data, count);
    sort_longest_first(batch->in_window.data, count, batch->sorted.data);
    batch->in_window.size = 0;
    return flush(batch, &batch->sorted);
}

void db_batch_init(db_batch *batch, const db_hasher *hasher, db_listing *listing, db_error *error) {
    *batch = (db_batch){
        .hasher = hasher,
        .listing = listing,
        .reader = {.source = hasher->source,
                   .error = error,
                   .before_move = flush_window,
                   .owner = batch},
    };
}

bool db_batch_extend(db_batch *batch, uint64_t offset, uint64_t size) {
    if (!size) return true;
    if (!batch->open.size) batch->open.first_extent = batch->extents.size / sizeof(db_extent);
    batch->open.size += size;
    return db_append(&batch->extents, &(db_extent){offset, size}, sizeof(db_extent),
                     batch->reader.error);
}

/* The open message's bytes, if they are one range that is in memory now. */
static const uint8_t *find_in_memory(const db_batch *batch) {
    if (!batch->open.size) return NULL;
    const db_extent *first = (db_extent *)batch->extents.data + batch->open.first_extent;
    if (first->size != batch->open.size || first->offset == DB_HOLE) return NULL;
    if (batch->hasher->source->fd >= 0 && batch->hasher->threads > MOST_THREADS_FOR_ONE_READ)
        return NULL;
    return db_peek(&batch->reader, first->offset, first->size);
}

bool db_batch_end_message(db_batch *batch) {
    db_error *error = batch->reader.error;
    size_t row = batch->listing->digests.size / 32;
    const uint8_t *memory = find_in_memory(batch);
    if (memory) batch->extents.size -= sizeof(db_extent);
    bool is_in_window = memory && batch->hasher->source->fd >= 0;
    db_message *message =
        db_push(is_in_window ? &batch->in_window : &batch->messages, sizeof *message, error);
    if (!message) return false;
    *message = (db_message){memory, NULL, batch->open.size, batch->open.first_extent, .row = row};
    batch->open.size = 0;
    if (!db_push(&batch->listing->digests, 32, error)) return false;
    if (batch->messages.size < MESSAGES_A_BATCH * sizeof *message) return true;
    batch->extents.size = 0;
    return flush(batch, &batch->messages);
}

bool db_batch_finish(db_batch *batch) {
    bool ok =
        !db_failed(batch->reader.error) && flush_window(batch) && flush(batch, &batch->messages);
    db_reader_free(&batch->reader);
    db_array_free(&batch->in_window);
    db_array_free(&batch->sorted);
    db_array_free(&batch->messages);
    db_array_free(&batch->extents);
    return ok;
}
