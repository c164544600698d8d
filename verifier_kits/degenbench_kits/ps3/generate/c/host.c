/* What a Linux program needs to load a PPU executable. It defines `run`, which gets the stack. */

#include <stdint.h>
#include <string.h>

enum { EXIT = 1, READ = 3, WRITE = 4, OPEN = 5, MMAP = 90, CELL_OS = 0x66, MOST_RECORDS = 4096 };

static uint8_t elf[16 << 20] __attribute__((aligned(8))), input[1 << 20];
static uint8_t context[$context_bytes] __attribute__((aligned(16)));
static uint8_t records[MOST_RECORDS * $record_bytes] __attribute__((aligned(16)));

static long call(long number, long a, long b, long c, long d)
{
    register long r0 __asm__("r0") = number, r3 __asm__("r3") = a, r4 __asm__("r4") = b;
    register long r5 __asm__("r5") = c, r6 __asm__("r6") = d;
    register long r7 __asm__("r7") = -1, r8 __asm__("r8") = 0;
    __asm__ volatile("sc; bns 1f; li 3, -1; 1:"
                     : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5), "+r"(r6), "+r"(r7), "+r"(r8)
                     :
                     : "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
    return r3;
}

static void say(int file, const char *text)
{
    call(WRITE, file, (long)text, strlen(text), 0);
}

static void fail(const char *what, const char *why)
{
    say(2, what);
    say(2, why);
    call(EXIT, 2, 0, 0, 0);
}

static long slurp(const char *path, uint8_t *to, long room)
{
    long file = call(OPEN, (long)path, 0, 0, 0), size = 0, more;
    while ((more = call(READ, file, (long)to + size, room - size, 0)) > 0)
        size += more;
    if (more < 0)
        fail(path, " cannot be read\n");
    if (call(READ, file, (long)&more, 1, 0) > 0)
        fail(path, " is too large\n");
    return size;
}

static void say_number(long number)
{
    char text[24] = "", *digit = text + 23;
    long rest = number < 0 ? -number : number;
    do
        *--digit = '0' + rest % 10;
    while (rest /= 10);
    if (number < 0)
        *--digit = '-';
    say(1, digit);
}

static void say_bytes(const uint8_t *bytes, int count)
{
    for (int index = 0; index < count; index++) {
        const char *digits = "0123456789abcdef";
        char text[] = {' ', digits[bytes[index] >> 4], digits[bytes[index] & 15], 0};
        say(1, text + (index % 4 != 0));
    }
    say(1, "\n");
}

static uint64_t word(uint64_t offset)
{
    return *(uint64_t *)(elf + offset);
}

static void load(const char *path)
{
    if (slurp(path, elf, sizeof elf) < 64 || memcmp(elf, "\177ELF\2\2", 6))
        fail(path, " is not a PPU executable\n");
    for (int index = 0; index < elf[57]; index++) {
        uint64_t header = word(32) + 56 * index, address = word(header + 16);
        uint64_t size = word(header + 40), page = address & ~0xffful;
        if (word(header) >> 32 != 1 || !size)
            continue;
        /* Any access; private, fixed and anonymous. */
        if (call(MMAP, page, address + size - page, 7, 0x32) < 0)
            fail(path, " cannot be mapped\n");
        memcpy((void *)address, elf + word(header + 8), word(header + 32));
    }
}

__asm__(".section .opd, \"aw\"; .balign 8; .globl start; start: .quad 1f, .TOC.@tocbase, 0\n"
        ".text; 1: mr 3, 1; stdu 1, -128(1); bl run; nop");
