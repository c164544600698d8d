/* Plain C for any CPU. The vector kernels also finish their tails here. */
#include "kernels/implementations.h"

const uint32_t db_sha256_rounds[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

uint8_t db_base64_values[256];
static uint32_t crc_tables[8][256];

void db_portable_init(void) {
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    memset(db_base64_values, DB_NOT_BASE64, sizeof db_base64_values);
    for (uint8_t value = 0; value < 64; value++) db_base64_values[(uint8_t)alphabet[value]] = value;
    db_base64_values['\r'] = db_base64_values['\n'] = DB_LINE_BREAK;

    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int table = 0; table < 8; table++) {
            for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
            crc_tables[table][byte] = crc;
        }
    }
}

static inline uint32_t rotate(uint32_t word, int bits) {
    return word >> bits | word << (32 - bits);
}

void db_sha256_portable(uint32_t state[8], const uint8_t *data, size_t blocks) {
    for (; blocks; blocks--) {
        uint32_t w[64];
        for (int i = 0; i < 16; i++, data += 4)
            w[i] = (uint32_t)data[0] << 24 | data[1] << 16 | data[2] << 8 | data[3];
        for (int i = 16; i < 64; i++) {
            uint32_t early = w[i - 15], late = w[i - 2];
            w[i] = w[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + w[i - 7] +
                   (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
        }
        uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
        uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
#pragma GCC unroll 8
        for (int i = 0; i < 64; i++) {
            uint32_t t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + (g ^ (e & (f ^ g))) +
                          db_sha256_rounds[i] + w[i];
            uint32_t t2 =
                (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) | (c & (a | b)));
            h = g, g = f, f = e, e = d + t1, d = c, c = b, b = a, a = t1 + t2;
        }
        const uint32_t sums[8] = {a, b, c, d, e, f, g, h};
        for (int i = 0; i < 8; i++) state[i] += sums[i];
    }
}

uint32_t db_crc32_portable(uint32_t crc, const uint8_t *data, size_t size) {
    crc = ~crc;
    for (; size >= 8; size -= 8, data += 8) {
        uint32_t next = 0;
        for (int i = 0; i < 8; i++)
            next ^= crc_tables[7 - i][data[i] ^ (i < 4 ? crc >> 8 * i & 0xff : 0)];
        crc = next;
    }
    for (; size; size--) crc = crc >> 8 ^ crc_tables[0][(crc ^ *data++) & 0xff];
    return ~crc;
}

size_t db_base64_sextets_portable(const uint8_t *in, size_t size, uint8_t **out) {
    uint8_t *write = *out;
    size_t at = 0;
    for (; at < size; at++) {
        uint8_t value = db_base64_values[in[at]];
        if (value == DB_NOT_BASE64) break;
        *write = value;
        write += value != DB_LINE_BREAK;
    }
    *out = write;
    return at;
}

void db_base64_pack_portable(const uint8_t *sextets, size_t quads, uint8_t *out) {
    for (; quads; quads--, sextets += 4, out += 3) {
        uint32_t bits = sextets[0] << 18 | sextets[1] << 12 | sextets[2] << 6 | sextets[3];
        out[0] = bits >> 16, out[1] = bits >> 8, out[2] = bits;
    }
}

size_t db_yenc_portable(const uint8_t *in, size_t size, uint8_t **out) {
    uint8_t *write = *out;
    size_t at = 0;
    while (at < size) {
        uint8_t byte = in[at];
        if (byte == '=') {
            uint8_t next = at + 1 < size ? in[at + 1] : '\n';
            if (next == '=' || next == '\r' || next == '\n') break;
            *write++ = next - 64 - 42;
            at += 2;
        } else if (byte == '\n') {
            if (++at < size && (in[at] == '.' || in[at] == '=')) break;
        } else {
            *write = byte - 42;
            write += byte != '\r';
            at++;
        }
    }
    *out = write;
    return at;
}

size_t db_find_byte_portable(const uint8_t *in, size_t size, uint8_t a, uint8_t b) {
    size_t at = 0;
    while (at < size && in[at] != a && in[at] != b) at++;
    return at;
}

size_t db_find_line_portable(const uint8_t *in, size_t size, uint8_t a, uint8_t b) {
    for (size_t at = 0; at + 1 < size;) {
        const uint8_t *feed = memchr(in + at, '\n', size - at - 1);
        if (!feed) break;
        at = feed + 1 - in;
        if (in[at] == a || in[at] == b) return at;
    }
    return size;
}
