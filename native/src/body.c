#include "body.h"

enum {
    /* Input and output of one block stay in the first-level cache until they are hashed. */
    BLOCK = 12 << 10,
    /* While SHA-256 waits on its own rounds, the CPU can decode a short next block. */
    BLOCK_WITH_SHA256 = 1 << 10,
    SEXTETS = 4 << 10,
};

/* Each decoder advances `at` to `end`, or to the next line that begins with a stuffing dot. */
typedef struct {
    db_body *body;
    const uint8_t *start, *at, *end;
    uint8_t *out;
    const uint8_t *hashed; /* how far SHA-256 has followed the output */
    db_error *error;
} cursor;

static bool fail(cursor *c, const char *cause) {
    return db_malformed(c->error, cause, c->at - c->start);
}

static bool at_line_start(const cursor *c) { return c->at == c->start || c->at[-1] == '\n'; }

static bool at_dot(const cursor *c) {
    return *c->at == '.' && c->body->stuffed && at_line_start(c);
}

static bool at_keyword(const cursor *c) {
    return c->end - c->at >= 2 && c->at[0] == '=' && c->at[1] == 'y' && at_line_start(c);
}

static bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\t'; }

static const uint8_t *past_blanks(const uint8_t *at, const uint8_t *end) {
    while (at < end && is_blank(*at)) at++;
    return at;
}

/* The length of the LF or CRLF at `at`, or 0. */
static size_t line_break(const uint8_t *at, const uint8_t *end) {
    if (at < end && at[0] == '\n') return 1;
    return end - at >= 2 && at[0] == '\r' && at[1] == '\n' ? 2 : 0;
}

static void copy(cursor *c, size_t size) {
    memcpy(c->out, c->at, size);
    c->out += size, c->at += size;
}

static bool decode_plain(cursor *c) {
    size_t size = c->end - c->at;
    copy(c, c->body->stuffed ? c->body->kernels->find_line(c->at, size, '.', '.') : size);
    return true;
}

static size_t decode_base64_lines(cursor *c) {
    const db_kernels *k = c->body->kernels;
    db_sha256 *hash = &c->body->sha256;
    if (!c->body->wants_sha256 || !k->base64_lines_hashing || hash->size % 64)
        return k->base64_lines ? k->base64_lines(c->at, c->end - c->at, &c->out) : 0;
    const uint8_t *before = c->hashed;
    size_t used = k->base64_lines_hashing(c->at, c->end - c->at, &c->out, hash->state, &c->hashed);
    hash->size += c->hashed - before;
    return used;
}

/* Decodes letters and line breaks, up to the first other byte. */
static void decode_base64_letters(cursor *c) {
    db_body *body = c->body;
    _Alignas(64) uint8_t sextets[4 + SEXTETS + DB_SLACK];
    if (!body->sextet_count) c->at += decode_base64_lines(c);
    for (size_t offered = 0, used = 0; used == offered && c->at < c->end; c->at += used) {
        uint8_t *filled = sextets + body->sextet_count;
        memcpy(sextets, body->sextets, 4);
        offered = DB_MIN(c->end - c->at, SEXTETS);
        used = body->kernels->base64_sextets(c->at, offered, &filled);
        size_t quads = (filled - sextets) / 4;
        body->kernels->base64_pack(sextets, quads, c->out);
        c->out += 3 * quads;
        body->sextet_count = (filled - sextets) % 4;
        /* All four: reading them after a shorter write would wait for every store before it. */
        memcpy(body->sextets, sextets + 4 * quads, 4);
    }
}

static bool decode_base64_padding(cursor *c) {
    db_body *body = c->body;
    int count = body->sextet_count;
    if (count < 2 || count + body->padding == 4) return fail(c, "misplaced base64 padding");
    if (count + ++body->padding == 4) {
        const uint8_t *s = body->sextets;
        *c->out++ = s[0] << 2 | s[1] >> 4;
        if (count == 3) *c->out++ = s[1] << 4 | s[2] >> 2;
    }
    c->at++;
    return true;
}

static bool decode_base64(cursor *c) {
    for (;;) {
        if (!c->body->padding) decode_base64_letters(c);
        if (c->at == c->end || at_dot(c)) return true;
        const uint8_t *next = past_blanks(c->at, c->end);
        if (*c->at == '=') {
            if (!decode_base64_padding(c)) return false;
        } else if (next == c->end) {
            c->at = next;
        } else if (*next == '\r' || *next == '\n') {
            c->at = next + 1;
        } else {
            return fail(c, c->body->padding ? "data after the base64 padding"
                                            : "not a base64 character");
        }
    }
}

static int hex_value(uint8_t byte) {
    if (byte >= '0' && byte <= '9') return byte - '0';
    byte |= 0x20;
    return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : -1;
}

static bool decode_quoted_escape(cursor *c) {
    if (c->end - c->at >= 3) {
        int high = hex_value(c->at[1]), low = hex_value(c->at[2]);
        if ((high | low) >= 0) {
            *c->out++ = high << 4 | low;
            c->at += 3;
            return true;
        }
    }
    const uint8_t *next = past_blanks(c->at + 1, c->end);
    if (!line_break(next, c->end)) return fail(c, "bad quoted-printable escape");
    c->at = next + line_break(next, c->end);
    return true;
}

static bool decode_quoted_printable(cursor *c) {
    while (c->at < c->end && !at_dot(c)) {
        if (*c->at == '=') {
            if (!decode_quoted_escape(c)) return false;
            continue;
        }
        const uint8_t *stop = c->at + c->body->kernels->find_byte(c->at, c->end - c->at, '=', '\n');
        if (stop < c->end && *stop == '=') {
            copy(c, stop - c->at);
            continue;
        }
        /* Blanks at the end of a line were added in transport (RFC 2045, 6.7). */
        if (stop < c->end && stop > c->at && stop[-1] == '\r') stop--;
        const uint8_t *text_end = stop;
        while (text_end > c->at && is_blank(text_end[-1])) text_end--;
        copy(c, text_end - c->at);
        c->at = stop;
        copy(c, line_break(stop, c->end));
    }
    return true;
}

static bool decode_yenc(cursor *c) {
    while (c->at < c->end && !at_dot(c) && !at_keyword(c)) {
        size_t used = c->body->kernels->yenc(c->at, c->end - c->at, &c->out);
        c->at += used;
        if (used) continue;
        if (c->end - c->at < 2 || c->at[1] != '=')
            return fail(c, "yEnc escape at the end of a line");
        *c->out++ = (uint8_t)('=' - 64 - 42);
        c->at += 2;
    }
    return true;
}

/* Sets `stopped` if a line ends the data before the block does. */
static bool decode_block(cursor *c, bool *stopped) {
    static bool (*const decoders[])(cursor *) = {
        [DB_PLAIN] = decode_plain,
        [DB_BASE64] = decode_base64,
        [DB_QUOTED_PRINTABLE] = decode_quoted_printable,
        [DB_YENC] = decode_yenc,
    };
    while (c->at < c->end) {
        if (at_dot(c)) {
            if ((*stopped = c->at + 1 == c->end || line_break(c->at + 1, c->end))) break;
            c->at++;
        } else if ((*stopped = c->body->encoding == DB_YENC && at_keyword(c))) {
            break;
        }
        if (!decoders[c->body->encoding](c)) return false;
    }
    return true;
}

/* Unless the output is complete, stops at a block's end, where a kernel can take over. */
static void hash_output(cursor *c, bool is_complete) {
    db_sha256 *hash = &c->body->sha256;
    size_t size = c->out - c->hashed;
    if (!is_complete) size -= DB_MIN(size, (hash->size + size) % 64);
    if (c->body->wants_sha256) db_sha256_update(hash, c->body->kernels, c->hashed, size);
    c->hashed += size;
}

size_t db_body_bound(const db_body *body, size_t size) {
    return (body->encoding == DB_BASE64 ? size / 4 * 3 + 3 : size) + DB_SLACK;
}

bool db_body_feed(db_body *body, const uint8_t *in, size_t size, size_t *consumed, uint8_t *out,
                  size_t *written, db_error *error) {
    const uint8_t *end = in + size;
    bool kernel_hashes = body->encoding == DB_BASE64 && body->kernels->base64_lines_hashing;
    const ptrdiff_t block = body->wants_sha256 && !kernel_hashes ? BLOCK_WITH_SHA256 : BLOCK;
    cursor c = {.body = body, .start = in, .at = in, .out = out, .hashed = out, .error = error};
    for (bool stopped = false; c.at < end && !stopped;) {
        const uint8_t *feed =
            end - c.at > block ? memchr(c.at + block, '\n', end - c.at - block) : NULL;
        /* The next search for a line's end lands further ahead than the kernels prefetch. */
        if (end - c.at > 2 * block + 128)
            for (int line = 0; line < 3; line++) __builtin_prefetch(c.at + 2 * block + 64 * line);
        uint8_t *fresh = c.out;
        c.end = feed ? feed + 1 : end;
        if (!decode_block(&c, &stopped)) return false;
        if (body->wants_crc32)
            body->crc32 = body->kernels->crc32(body->crc32, fresh, c.out - fresh);
        hash_output(&c, false);
    }
    hash_output(&c, true);
    *consumed = c.at - in;
    *written = c.out - out;
    return true;
}

bool db_body_finish(db_body *body, uint8_t digest[32], db_error *error) {
    if ((body->sextet_count + body->padding) % 4)
        return db_malformed(error, "the base64 data stops inside a group of four", 0);
    db_sha256 copy = body->sha256;
    db_sha256_final(&copy, body->kernels, digest);
    return true;
}
