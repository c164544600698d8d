/* The game's machine code, and an interpreter of the PPU's integer instructions that runs it. */

#pragma GCC optimize("O2")
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

static u8 image[$size] __attribute__((aligned(8))) = {$image};

#define AT(address) ((address) < $end ? (u64)image + (address) - $start : (address))
#define FIELD(shift) (word >> (shift) & 31)
#define S r[FIELD(21)]
#define A r[FIELD(16)]
#define B r[FIELD(11)]
#define BASE (FIELD(16) ? A : 0)
#define IMMEDIATE ((u64)(int16_t)word)
#define ORDER(a, b) ((a) < (b) ? 8 : (a) > (b) ? 4 : 2)
#define COMPARE(wide, narrow, b) \
    cr[FIELD(21) >> 2] = word >> 21 & 1 ? ORDER((wide)A, (wide)(b)) : ORDER((narrow)A, (narrow)(b))
#define BIT(n) (cr[(n) >> 2] >> (3 - ((n) & 3)) & 1)
#define SET_BIT(value) \
    x = (value) & 1, y = 3 - (FIELD(21) & 3); \
    cr[FIELD(21) >> 2] = (cr[FIELD(21) >> 2] & ~(1 << y)) | x << y; \
    break
#define RECORD(target, value, if_set) \
    x = target = (value); \
    if (if_set) \
        cr[0] = ORDER((int64_t)x, 0); \
    break
#define TO_A(value) RECORD(A, value, word & 1)
#define TO_S(value) RECORD(S, value, word & 1)
#define ADD(a, b, carry) (y = (a), x = y + (b) + (carry), ca = (carry) ? x <= y : x < y, x)
#define SHIFT(value, count) \
    (x = (value), y = (count), ca = (int64_t)x < 0 && (y > 63 || x >> y << y != x), \
     (int64_t)x >> (y > 63 ? 63 : y))
#define WORD_ROTATED(count) rotate((u32)S * 0x100000001, count)
#define WORD_MASK mask(32 + FIELD(6), 32 + FIELD(1))
#define LOAD(type, offset, updates) \
    x = BASE + (offset), S = *(type *)AT(x); \
    if (updates) \
        A = x; \
    break
#define STORE(type, offset, updates) \
    x = BASE + (offset), *(type *)AT(x) = S; \
    if (updates) \
        A = x; \
    break
#define BRANCH(target) \
    x = (target), ctr -= !(FIELD(21) & 4); \
    if (word & 1) \
        lr = pc; \
    if ((FIELD(21) & 4 || !ctr == (word >> 22 & 1)) && \
        (FIELD(21) & 16 || BIT(FIELD(16)) == (word >> 24 & 1))) \
        pc = x; \
    break

static inline u64 rotate(u64 value, u32 count)
{
    return value << (count & 63) | value >> (-count & 63);
}

static inline u64 mask(u32 first, u32 last)
{
    u64 from = ~0ull >> first, to = ~0ull << (63 - last);
    return first <= last ? from & to : from | to;
}

int decode(void *context, const u8 *input, u32 size, void *records, u32 capacity)
{
    u64 stack[1024], pc = $address, lr = 0, ctr = 0, ca = 0, x, y;
    u64 r[32] = {0, (u64)(stack + 1000), $toc, (u64)context, (u64)input, size, (u64)records, capacity};
    u8 cr[8] = {0};
    while (pc) {
        u32 word = *(u32 *)(image + pc - $start);
        pc += 4;
        switch (word >> 26) {
        case 7: S = A * IMMEDIATE; break;
        case 8: S = ADD(~A, IMMEDIATE, 1); break;
        case 10: COMPARE(u64, u32, (u16)word); break;
        case 11: COMPARE(int64_t, int32_t, IMMEDIATE); break;
        case 12: case 13: RECORD(S, ADD(A, IMMEDIATE, 0), word >> 26 & 1);
        case 14: S = BASE + IMMEDIATE; break;
        case 15: S = BASE + (IMMEDIATE << 16); break;
        case 16: BRANCH(pc - 4 + (IMMEDIATE & ~3));
        case 18: lr = word & 1 ? pc : lr, pc += ((int32_t)(word << 6) >> 6 & ~3) - 4; break;
        case 19:
            switch (word >> 1 & 1023) {
            case 0: cr[FIELD(21) >> 2] = cr[FIELD(16) >> 2]; break;
            case 16: BRANCH(lr);
            /* The extended opcode holds the truth table of the operation. */
            default: SET_BIT(word >> 6 >> (2 * BIT(FIELD(16)) + BIT(FIELD(11))));
            }
            break;
        case 20: TO_A((WORD_ROTATED(FIELD(11)) & WORD_MASK) | (A & ~WORD_MASK));
        case 21: TO_A(WORD_ROTATED(FIELD(11)) & WORD_MASK);
        case 23: TO_A(WORD_ROTATED(B & 31) & WORD_MASK);
        case 24: A = S | (u16)word; break;
        case 25: A = S | word << 16; break;
        case 26: A = S ^ (u16)word; break;
        case 27: A = S ^ word << 16; break;
        case 28: RECORD(A, S & (u16)word, 1);
        case 29: RECORD(A, S & word << 16, 1);
        case 30: {
            u32 count = FIELD(11) | (word & 2) << 4, edge = FIELD(6) | (word & 32);
            switch (word >> 2 & 7) {
            case 0: TO_A(rotate(S, count) & mask(edge, 63));
            case 1: TO_A(rotate(S, count) & mask(0, edge));
            case 2: TO_A(rotate(S, count) & mask(edge, 63 - count));
            case 3: y = mask(edge, 63 - count); TO_A((rotate(S, count) & y) | (A & ~y));
            default: TO_A(rotate(S, B) & (word & 2 ? mask(0, edge) : mask(edge, 63)));
            }
            break;
        }
        case 31:
            switch (word >> 1 & 1023) {
            case 0: COMPARE(int64_t, int32_t, B); break;
            case 32: COMPARE(u64, u32, B); break;
            case 8: TO_S(ADD(~A, B, 1));
            case 10: TO_S(ADD(A, B, 0));
            case 136: TO_S(ADD(~A, B, ca));
            case 138: TO_S(ADD(A, B, ca));
            case 200: TO_S(ADD(~A, 0, ca));
            case 202: TO_S(ADD(A, 0, ca));
            case 234: TO_S(ADD(A, -1, ca));
            case 40: TO_S(B - A);
            case 104: TO_S(-A);
            case 266: TO_S(A + B);
            case 9: TO_S((unsigned __int128)A * B >> 64);
            case 11: TO_S((u64)(u32)A * (u32)B >> 32);
            case 75: TO_S((int64_t)(int32_t)A * (int32_t)B >> 32);
            case 233: TO_S(A * B);
            case 235: TO_S((int64_t)(int32_t)A * (int32_t)B);
            case 457: TO_S(A / B);
            case 459: TO_S((u32)A / (u32)B);
            case 489: TO_S((int64_t)A / (int64_t)B);
            case 491: TO_S((int32_t)A / (int32_t)B);
            case 28: TO_A(S & B);
            case 60: TO_A(S & ~B);
            case 124: TO_A(~(S | B));
            case 284: TO_A(~(S ^ B));
            case 316: TO_A(S ^ B);
            case 412: TO_A(S | ~B);
            case 444: TO_A(S | B);
            case 476: TO_A(~(S & B));
            case 26: TO_A((u32)S ? __builtin_clz(S) : 32);
            case 58: TO_A(S ? __builtin_clzll(S) : 64);
            case 922: TO_A((int16_t)S);
            case 954: TO_A((int8_t)S);
            case 986: TO_A((int32_t)S);
            case 24: TO_A((u32)(S << (B & 63)));
            case 27: TO_A(B & 64 ? 0 : S << (B & 63));
            case 536: TO_A((u64)(u32)S >> (B & 63));
            case 539: TO_A(B & 64 ? 0 : S >> (B & 63));
            case 792: TO_A(SHIFT((int32_t)S, B & 63));
            case 794: TO_A(SHIFT(S, B & 127));
            case 824: TO_A(SHIFT((int32_t)S, FIELD(11)));
            case 826: case 827: TO_A(SHIFT(S, FIELD(11) | (word & 2) << 4));
            case 21: case 53: LOAD(u64, B, word & 64);
            case 23: case 55: LOAD(u32, B, word & 64);
            case 87: case 119: LOAD(u8, B, word & 64);
            case 279: case 311: LOAD(u16, B, word & 64);
            case 341: case 373: LOAD(int32_t, B, word & 64);
            case 343: case 375: LOAD(int16_t, B, word & 64);
            case 149: case 181: STORE(u64, B, word & 64);
            case 151: case 183: STORE(u32, B, word & 64);
            case 215: case 247: STORE(u8, B, word & 64);
            case 407: case 439: STORE(u16, B, word & 64);
            case 534: x = BASE + B, S = __builtin_bswap32(*(u32 *)AT(x)); break;
            case 790: x = BASE + B, S = __builtin_bswap16(*(u16 *)AT(x)); break;
            case 662: x = BASE + B, *(u32 *)AT(x) = __builtin_bswap32(S); break;
            case 918: x = BASE + B, *(u16 *)AT(x) = __builtin_bswap16(S); break;
            case 339: S = FIELD(16) == 8 ? lr : ctr; break;
            case 467: FIELD(16) == 8 ? (lr = S) : (ctr = S); break;
            case 19:
                for (y = 0; y < 8; y++)
                    S = (y ? S << 4 : 0) | cr[y];
                break;
            case 144:
                for (y = 0; y < 8; y++)
                    cr[y] = word >> (19 - y) & 1 ? S >> (28 - 4 * y) & 15 : cr[y];
                break;
            default: __builtin_trap();
            }
            break;
        case 32: case 33: LOAD(u32, IMMEDIATE, word >> 26 & 1);
        case 34: case 35: LOAD(u8, IMMEDIATE, word >> 26 & 1);
        case 40: case 41: LOAD(u16, IMMEDIATE, word >> 26 & 1);
        case 42: case 43: LOAD(int16_t, IMMEDIATE, word >> 26 & 1);
        case 36: case 37: STORE(u32, IMMEDIATE, word >> 26 & 1);
        case 38: case 39: STORE(u8, IMMEDIATE, word >> 26 & 1);
        case 44: case 45: STORE(u16, IMMEDIATE, word >> 26 & 1);
        case 58:
            if (word & 2) {
                LOAD(int32_t, IMMEDIATE & ~3, 0);
            }
            LOAD(u64, IMMEDIATE & ~3, word & 1);
        case 62: STORE(u64, IMMEDIATE & ~3, word & 1);
        default: __builtin_trap();
        }
    }
    return r[3];
}
