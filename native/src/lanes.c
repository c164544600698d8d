/* Each lane works through one message at a time and takes the next when it ends, so that messages
   of unequal length keep all lanes busy. The last few go to the narrower kernels. */
#include "lanes.h"

#include <errno.h>
#include <pthread.h>

#include "sha256.h"

enum {
    /* Sixteen of these fit in a second-level cache. */
    LANE_BUFFER = 32 << 10,
    /* Room for the padding; the odd number of cache lines keeps lanes out of each other's sets. */
    LANE_STRIDE = LANE_BUFFER + 192,
    /* Copying this much with its padding costs less than a second turn in the lanes. */
    SHORT_MESSAGE = 1024,
    MOST_THREADS = 64,
    BYTES_WORTH_A_THREAD = 1 << 20,
};

typedef struct {
    size_t message;
    uint64_t loaded, into_extent;
    size_t extent;
    bool padded;
    uint8_t *buffer;
} lane;

typedef struct {
    const db_hasher *hasher;
    const db_message *messages;
    const db_extent *extents;
    uint8_t (*digests)[32];
    size_t next, end;
    db_reader reader;
    db_error error;
    int active;
    lane lanes[DB_LANES];
    /* What each lane has yet to hash of its last refill, in the form that the kernels take. */
    const uint8_t *data[DB_LANES];
    int32_t blocks[DB_LANES];
    uint32_t states[8][DB_LANES];
} worker;

static void get_state(const worker *w, int index, uint32_t state[8]) {
    for (int word = 0; word < 8; word++) state[word] = w->states[word][index];
}

static void set_state(worker *w, int index, const uint32_t state[8]) {
    for (int word = 0; word < 8; word++) w->states[word][index] = state[word];
}

static bool gather(worker *w, lane *l, size_t size, bool is_large) {
    for (uint8_t *out = l->buffer; size;) {
        const db_extent *extent = &w->extents[l->extent];
        size_t piece = DB_MIN(size, extent->size - l->into_extent);
        /* Large messages advance at their own pace, and would drag the window back and forth. */
        bool (*read)(db_reader *, uint64_t, uint8_t *, size_t) =
            is_large ? db_read_directly : db_read;
        if (extent->offset == DB_HOLE) memset(out, 0, piece);
        else if (!read(&w->reader, extent->offset + l->into_extent, out, piece)) return false;
        out += piece, size -= piece, l->into_extent += piece;
        if (l->into_extent == extent->size) l->extent++, l->into_extent = 0;
    }
    return true;
}

/* Gives a lane the next blocks of its message; the last ones include the padding. */
static bool refill(worker *w, int index) {
    lane *l = &w->lanes[index];
    const db_message *message = &w->messages[l->message];
    if (message->is_padded) {
        l->padded = true;
        w->data[index] = message->memory, w->blocks[index] = db_sha256_blocks(message->size);
        return true;
    }
    uint64_t left = message->size - l->loaded;
    if (message->memory && left > SHORT_MESSAGE) {
        w->data[index] = message->memory + l->loaded;
        w->blocks[index] = DB_MIN(left / 64, INT32_MAX);
        l->loaded += (uint64_t)w->blocks[index] * 64;
        return true;
    }
    size_t size = DB_MIN(left, LANE_BUFFER);
    if (message->memory) {
        memcpy(l->buffer, message->memory + l->loaded, size);
    } else if (message->file) {
        db_reader reader = {.source = message->file, .error = &w->error};
        if (!db_read_directly(&reader, l->loaded, l->buffer, size)) return false;
    } else if (!gather(w, l, size, message->size > LANE_BUFFER)) {
        return false;
    }
    l->loaded += size;
    l->padded = size == left;
    if (l->padded) size += db_sha256_pad(l->buffer + size, message->size);
    w->data[index] = l->buffer, w->blocks[index] = size / 64;
    return true;
}

static bool start_next(worker *w, int index) {
    lane *l = &w->lanes[index];
    *l = (lane){
        .message = w->next, .extent = w->messages[w->next].first_extent, .buffer = l->buffer};
    w->next++;
    set_state(w, index, db_sha256_start);
    return refill(w, index);
}

/* A lane that has finished takes the next message, or else the work of the last active lane. */
static bool finish(worker *w, int index) {
    uint32_t state[8];
    get_state(w, index, state);
    db_sha256_digest(state, w->digests[w->messages[w->lanes[index].message].row]);
    if (w->next < w->end) return start_next(w, index);
    int last = --w->active;
    get_state(w, last, state);
    set_state(w, index, state);
    w->lanes[index] = w->lanes[last];
    w->data[index] = w->data[last], w->blocks[index] = w->blocks[last];
    return true;
}

/* Hashes the first lanes until one runs dry, and returns a bit for each that did. */
static uint32_t compress(worker *w) {
    const db_kernels *k = w->hasher->kernels;
    bool wide = k->sha256_wide && w->active >= k->fewest_wide_lanes;
    int used = wide ? w->active : k->sha256_pair && w->active >= 2 ? 2 : 1;
    int32_t blocks = INT32_MAX;
    for (int i = 0; i < used; i++) blocks = DB_MIN(blocks, w->blocks[i]);
    if (wide) {
        /* Idle lanes hash the first one's data, to no effect. */
        for (int i = used; i < DB_LANES; i++) w->data[i] = w->data[0];
        k->sha256_wide(w->states, w->data, blocks);
    } else {
        uint32_t states[2][8];
        for (int i = 0; i < used; i++) get_state(w, i, states[i]);
        if (used == 2) k->sha256_pair(states, w->data, blocks);
        else k->sha256(states[0], w->data[0], blocks);
        for (int i = 0; i < used; i++) set_state(w, i, states[i]);
    }
    uint32_t dry = 0;
    for (int i = 0; i < used; i++) {
        w->data[i] += (size_t)blocks * 64;
        dry |= (uint32_t)((w->blocks[i] -= blocks) == 0) << i;
    }
    return dry;
}

static void hash_all(worker *w, int width) {
    for (; w->active < width; w->active++)
        if (!start_next(w, w->active)) return;
    while (w->active) {
        /* From the last lane down, as finishing may move the last one. */
        for (uint32_t dry = compress(w); dry;) {
            int index = 31 - __builtin_clz(dry);
            dry ^= 1u << index;
            if (!(w->lanes[index].padded ? finish(w, index) : refill(w, index))) return;
        }
    }
}

static void *work(void *argument) {
    worker *w = argument;
    const db_kernels *k = w->hasher->kernels;
    size_t width = k->sha256_wide ? DB_LANES : k->sha256_pair ? 2 : 1;
    width = DB_MIN(width, w->end - w->next);
    if (!width) return NULL;
    uint8_t *buffers = aligned_alloc(64, width * LANE_STRIDE);
    w->reader = (db_reader){.source = w->hasher->source, .error = &w->error};
    if (buffers) {
        for (size_t i = 0; i < width; i++) w->lanes[i].buffer = buffers + i * LANE_STRIDE;
        hash_all(w, (int)width);
    } else {
        db_system_error(&w->error, ENOMEM);
    }
    db_reader_free(&w->reader);
    free(buffers);
    return NULL;
}

bool db_hash_many(const db_hasher *hasher, const db_message *messages, size_t count,
                  const db_extent *extents, uint8_t (*digests)[32], db_error *error) {
    uint64_t left = 0;
    for (size_t i = 0; i < count; i++) left += messages[i].size;
    size_t threads =
        DB_MIN(DB_MIN((uint64_t)hasher->threads, MOST_THREADS), left / BYTES_WORTH_A_THREAD);
    threads = DB_MIN(threads, count);
    if (threads < 1) threads = 1;
    worker *workers = calloc(threads, sizeof *workers);
    if (!workers) return db_system_error(error, ENOMEM);

    pthread_t handles[MOST_THREADS];
    bool started[MOST_THREADS];
    for (size_t t = 0, next = 0; t < threads; t++) {
        /* Neighbours stay together, so that each thread reads the file straight through. */
        size_t first = next;
        bool is_last = t + 1 == threads;
        uint64_t share = left / (threads - t), taken = 0;
        while (next < count &&
               (is_last || next == first || taken + messages[next].size / 2 <= share))
            taken += messages[next++].size;
        left -= taken;
        workers[t] = (worker){hasher, messages, extents, digests, .next = first, .end = next};
        started[t] = !is_last && pthread_create(&handles[t], NULL, work, &workers[t]) == 0;
        if (!started[t]) work(&workers[t]);
    }
    for (size_t t = 0; t < threads; t++) {
        if (started[t]) pthread_join(handles[t], NULL);
        if (!db_failed(error)) *error = workers[t].error;
    }
    free(workers);
    return !db_failed(error);
}
