/* $name, lifted from the PPU routine at $address. Memory stays big-endian on any machine. */

#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#ifdef __GNUC__
#define HELPER static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#else
#define HELPER static inline
#define APART static
#endif

$memory

/* An address in the original's image means our copy of it; any other is a real pointer. */
HELPER u8 *at(u64 address)
{
    if (address > $end)
        return (u8 *)(uintptr_t)address;
$translations
    return (u8 *)(uintptr_t)address;
}

HELPER u64 load8(const u8 *p) { return *p; }
HELPER u64 load16(const u8 *p) { return (u32)p[0] << 8 | p[1]; }
HELPER void store8(u8 *p, u64 value) { *p = (u8)value; }
HELPER void store16(u8 *p, u64 value) { p[0] = (u8)(value >> 8), p[1] = (u8)value; }
#if defined __GNUC__ && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
HELPER u64 load32(const u8 *p) { u32 value; __builtin_memcpy(&value, p, 4); return value; }
HELPER u64 load64(const u8 *p) { u64 value; __builtin_memcpy(&value, p, 8); return value; }
HELPER void store32(u8 *p, u32 value) { __builtin_memcpy(p, &value, 4); }
HELPER void store64(u8 *p, u64 value) { __builtin_memcpy(p, &value, 8); }
#else
HELPER u64 load32(const u8 *p) { return load16(p) << 16 | load16(p + 2); }
HELPER u64 load64(const u8 *p) { return load32(p) << 32 | load32(p + 4); }
HELPER void store32(u8 *p, u32 value) { store16(p, value >> 16), store16(p + 2, value); }
HELPER void store64(u8 *p, u64 value) { store32(p, value >> 32), store32(p + 4, (u32)value); }
#endif

HELPER u64 rotate(u64 value, u64 count)
{
    return value << (count & 63) | value >> (-count & 63);
}

HELPER u64 reversed(u64 value, int bits)
{
    u64 result = 0;
    for (; bits; bits -= 8, value >>= 8)
        result = result << 8 | (value & 0xff);
    return result;
}

HELPER u64 carrying(u64 first, u64 second, u64 carry, u64 *carry_out)
{
    u64 sum = first + second + carry;
    *carry_out = carry ? sum <= first : sum < first;
    return sum;
}

HELPER u64 shift_signed(int64_t value, u64 count, u64 *carry_out)
{
    u64 sign = value < 0 ? ~0ull : 0;
    u64 result = count > 63 ? sign : ((u64)value ^ sign) >> count ^ sign;
    *carry_out = sign && (count > 63 || result << count != (u64)value);
    return result;
}

HELPER u64 high_product(u64 first, u64 second)
{
    u64 middle = (first >> 32) * (u32)second + ((u64)(u32)first * (u32)second >> 32);
    u64 other = (u32)first * (second >> 32) + (u32)middle;
    return (first >> 32) * (second >> 32) + (middle >> 32) + (other >> 32);
}

HELPER u64 divide(int64_t dividend, int64_t divisor)
{
    return divisor == -1 ? -(u64)dividend : divisor ? (u64)(dividend / divisor) : 0;
}

HELPER u64 leading_zeros(u64 value)
{
    u64 count = 64;
    for (; value; value >>= 1)
        count--;
    return count;
}

/* In one frame with the stack, spilt registers lie so far off that gcc 12 can loop for ever. */
APART u64 ${name}_code(u64 *stack_top, const u64 *arguments)
{
    u64 $registers;
    u64 lr = 0, ctr = 0, ca = 0, ea = 0;
    u8 $conditions;
    r1 = (uintptr_t)stack_top, r2 = $toc, r12 = $address;
    r3 = arguments[0], r4 = arguments[1], r5 = arguments[2], r6 = arguments[3];
    r7 = arguments[4], r8 = arguments[5], r9 = arguments[6], r10 = arguments[7];
    goto at_$label;
$code
back:
    switch (lr) {
$returnings
    }
    return r3;
}

$returns $name($parameters)
{
    u64 stack[$stack_words], arguments[8] = {$arguments};
    return ($returns)${name}_code(stack + $stack_words - 16, arguments);
}
