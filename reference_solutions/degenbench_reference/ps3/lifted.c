/* $summary
   Memory stays big-endian on any machine. Link with the maths library. */

#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

#ifdef __GNUC__
#define HELPER static inline __attribute__((always_inline))
#define APART static __attribute__((noinline, unused))
#define MATH(name) __builtin_##name
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#else
#include <math.h>
#define HELPER static inline
#define APART static
#define MATH(name) name
#endif

#define SIGN (1ull << 63)
#define STACK_BYTES $stack_bytes
#define STACK _Alignas(16) u8 stack[STACK_BYTES]; struct cpu cpu[1]

struct cpu {
    u64 $integers;
    double $floats;
    u8 $conditions, v[32][16];
    u64 lr, ctr, ca, resume, stack_end;
};

/* Ends the program. Where nothing can be printed, the page of the fault tells the place. */
APART _Noreturn void stop(const char *why, u64 address)
{
#if __STDC_HOSTED__ && defined __unix__
    int dprintf(int, const char *, ...);
    dprintf(2, "lifted code met %s (%#llx)\n", why, (unsigned long long)address);
#endif
    for (u64 place = 0xdeadull << 48 | address << 16;; place = 0)
        (void)*(volatile u8 *)(uintptr_t)place;
}

$declarations

$memory

/* An address in the original's image means our copy of it; any other is a real pointer. */
#define IN_IMAGE(address) ($in_image)

static const struct block { u64 address, size; const u8 *copy; } blocks[] = {
$blocks
    {0, 0, 0}
};

$finder u8 *copy_of(u64 address)
{
$search
    return 0;
}

#if $is_narrow
/* The program's pointers have 32 bits, so real ones beyond get windows of 256 MiB. */
static u64 pointers_32[16];

HELPER u8 *foreign(u64 address)
{
    return (u8 *)(uintptr_t)(address + pointers_32[address >> 28 & 15]);
}

APART u64 narrowed(u64 pointer)
{
    for (u64 window = 3; window < 16 && pointer >> 32; window++) {
        if (!pointers_32[window])
            pointers_32[window] = (pointer & -0x10000ull) - (window << 28) - (1 << 27);
        if ((pointer - pointers_32[window] - (window << 28) - (1 << 26)) >> 27 == 0)
            return pointer - pointers_32[window];
    }
    if (pointer >> 32)
        stop("more distant buffers than 32 bits can address", pointer);
    return pointer;
}
#else
HELPER u8 *foreign(u64 address) { return (u8 *)(uintptr_t)address; }
HELPER u64 narrowed(u64 pointer) { return pointer; }
#endif

$finder u8 *at(u64 address)
{
    if (!IN_IMAGE(address))
        return foreign(address);
    u8 *copy = copy_of(address);
    if (!copy)
        stop("data that was not kept", address);
    return copy;
}

APART void *native(u64 address)
{
    u8 *copy = copy_of(address);
    return copy ? copy : foreign(address);
}

APART u64 guest(const void *pointer)
{
    for (const struct block *block = blocks; block->size; block++)
        if ((uintptr_t)pointer - (uintptr_t)block->copy < block->size)
            return block->address + ((uintptr_t)pointer - (uintptr_t)block->copy);
    return narrowed((uintptr_t)pointer);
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

HELPER void copy16(u8 *to, const u8 *from)
{
    store64(to, load64(from)), store64(to + 8, load64(from + 8));
}

#define VECTOR(target, byte) do { \
    u8 bytes[16]; \
    for (int n = 0; n < 16; n++) \
        bytes[n] = (u8)(byte); \
    copy16(cpu->v[target], bytes); \
} while (0)

APART void clear_line(u64 address)
{
    for (int offset = 0; offset < 128; offset += 8)
        store64(at((address & -128) + offset), 0);
}

HELPER u64 bits_of(double value) { return (union { double d; u64 u; }){.d = value}.u; }
HELPER double from_bits(u64 bits) { return (union { double d; u64 u; }){.u = bits}.d; }

/* A cast would change a signalling NaN, and compilers copy any data through these. */
HELPER double from_single(u64 bits)
{
    if ((bits >> 23 & 0xff) == 0xff)
        return from_bits(bits >> 31 << 63 | 0x7ffull << 52 | (bits & 0x7fffff) << 29);
    return (union { float f; u32 u; }){.u = (u32)bits}.f;
}

HELPER u32 to_single(double value)
{
    u64 bits = bits_of(value);
    if ((bits >> 52 & 0x7ff) > 896)
        return (bits >> 32 & 0xc0000000) | (bits >> 29 & 0x3fffffff);
    return (union { float f; u32 u; }){.f = (float)value}.u;
}

/* Rounded by itself, where a compiler might fuse it with an addition. */
HELPER double product(double first, double second)
{
    volatile double result = first * second;
    return result;
}

HELPER double nearest(double value)
{
    volatile double large = value < 0 ? -0x1p52 : 0x1p52, sum = value + large;
    return value > -0x1p52 && value < 0x1p52 ? sum - large : value;
}

HELPER double to_integer(double value, int bits)
{
#ifdef __powerpc64__
    /* The very instruction, so that both sides of a comparison meet an emulator's faults. */
    return from_bits(bits == 31 ? (int32_t)value : (int64_t)value);
#else
    u64 limit = 1ull << bits;
    if (value >= (double)limit)
        return from_bits(limit - 1);
    return from_bits(value > -(double)limit ? (u64)(int64_t)value : -limit);
#endif
}

HELPER void check_stack(const struct cpu *cpu, u64 pointer)
{
    if (pointer < cpu->stack_end)
        stop("the end of its stack", pointer);
}

HELPER u64 make_system_call(struct cpu *cpu, u64 (*call)(u64, u64 *))
{
    u64 arguments[] = {cpu->r3, cpu->r4, cpu->r5, cpu->r6, cpu->r7, cpu->r8, cpu->r9, cpu->r10};
    return call(cpu->r11, arguments);
}

/* In one frame with the stack, spilt registers lie so far off that gcc 12 can loop for ever. */
$parts

static u64 go(struct cpu *cpu, u64 pc)
{
    switch (pc) {
$calls
    }
    u64 next = $choice;
    if (next == pc)
        stop("a pointer to code that was not lifted", pc);
    return next;
}

APART void run(struct cpu *cpu, u64 pc)
{
    for (cpu->r12 = pc, cpu->lr = $done; pc != $done;)
        pc = go(cpu, pc);
}

/* A function may use 288 bytes below r1, and its caller's frame above. */
APART void start(struct cpu *cpu, u8 *stack, u64 toc)
{
    /* An initialiser would call memset, which goes byte by byte where there is no libc. */
    for (u8 *p = (u8 *)cpu; p < (u8 *)(cpu + 1); p += 8)
        store64(p, 0);
    cpu->stack_end = narrowed((uintptr_t)stack) + 288;
    cpu->r1 = cpu->stack_end - 288 + STACK_BYTES - 320, cpu->r2 = toc, cpu->r13 = $thread_pointer;
}

$routines
