#include "listing.h"

enum {
    MESSAGES_A_BATCH = 16384,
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

static bool flush_window(void *batch) { return flush(batch, &((db_batch *)batch)->in_window); }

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

/* Points a message at its bytes, if they are one range that is in memory now. */
static void find_in_memory(db_batch *batch, db_message *message) {
    if (!message->size) return;
    const db_extent *first = (db_extent *)batch->extents.data + message->first_extent;
    if (first->size != message->size || first->offset == DB_HOLE) return;
    if (batch->hasher->source->fd >= 0 && batch->hasher->threads > MOST_THREADS_FOR_ONE_READ)
        return;
    message->memory = db_peek(&batch->reader, first->offset, first->size);
    if (message->memory) batch->extents.size -= sizeof *first;
}

bool db_batch_end_message(db_batch *batch) {
    static const uint8_t unhashed[32];
    db_error *error = batch->reader.error;
    db_message message = batch->open;
    batch->open = (db_message){0};
    message.row = batch->listing->digests.size / 32;
    find_in_memory(batch, &message);
    bool is_in_window = message.memory && batch->hasher->source->fd >= 0;
    if (!db_append(&batch->listing->digests, unhashed, 32, error) ||
        !db_append(is_in_window ? &batch->in_window : &batch->messages, &message, sizeof message,
                   error))
        return false;
    if (batch->messages.size < MESSAGES_A_BATCH * sizeof message) return true;
    batch->extents.size = 0;
    return flush(batch, &batch->messages);
}

bool db_batch_finish(db_batch *batch) {
    bool ok =
        !db_failed(batch->reader.error) && flush_window(batch) && flush(batch, &batch->messages);
    db_reader_free(&batch->reader);
    db_array_free(&batch->in_window);
    db_array_free(&batch->messages);
    db_array_free(&batch->extents);
    return ok;
}
