#include "listing.h"

enum { MESSAGES_A_BATCH = 16384 };

void db_listing_free(db_listing *listing) {
    db_array_free(&listing->rows);
    db_array_free(&listing->digests);
    db_array_free(&listing->names);
}

static bool flush(db_batch *batch) {
    db_array *digests = &batch->listing->digests;
    size_t count = batch->messages.size / sizeof(db_message);
    if (!count) return true;
    uint8_t (*fresh)[32] = (uint8_t (*)[32])digests->data + digests->size / 32 - count;
    batch->messages.size = batch->extents.size = 0;
    return db_hash_many(batch->hasher, batch->messages.data, count, batch->extents.data, fresh,
                        batch->error);
}

bool db_batch_extend(db_batch *batch, uint64_t offset, uint64_t size) {
    if (!size) return true;
    if (!batch->open.size) batch->open.first_extent = batch->extents.size / sizeof(db_extent);
    batch->open.size += size;
    return db_append(&batch->extents, &(db_extent){offset, size}, sizeof(db_extent), batch->error);
}

bool db_batch_end_message(db_batch *batch) {
    static const uint8_t unhashed[32];
    const db_source *source = batch->hasher->source;
    db_message message = batch->open;
    batch->open = (db_message){0};
    if (message.size && source->fd < 0) {
        const db_extent *first = (db_extent *)batch->extents.data + message.first_extent;
        if (first->size == message.size && first->offset != DB_HOLE)
            message.memory = source->memory + first->offset;
    }
    return db_append(&batch->listing->digests, unhashed, 32, batch->error) &&
           db_append(&batch->messages, &message, sizeof message, batch->error) &&
           (batch->messages.size < MESSAGES_A_BATCH * sizeof message || flush(batch));
}

bool db_batch_finish(db_batch *batch) {
    bool ok = !db_failed(batch->error) && flush(batch);
    db_array_free(&batch->messages);
    db_array_free(&batch->extents);
    return ok;
}
