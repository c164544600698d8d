/* A Linux program that loads a PPU executable and calls its decoder on a file. */

$host

__attribute__((used)) static void run(long *stack)
{
    long count = stack[0], capacity = count > 3 ? 0 : $capacity;
    char **arguments = (char **)stack + 1;
    if (count < 3 || count > 5)
        fail("usage: qemu-ppc64 run.elf ", "ELF INPUT [CAPACITY [CONTEXT_FILE]]\n");
    for (const char *digit = count > 3 ? arguments[3] : ""; *digit; digit++)
        if (*digit < '0' || *digit > '9' || (capacity = capacity * 10 + *digit - '0') > MOST_RECORDS)
            fail(arguments[3], " is not a capacity from 0 to 4096\n");
    if (count > 4)
        slurp(arguments[4], context, sizeof context);
    load(arguments[1]);
    long size = slurp(arguments[2], input, sizeof input);

    /* The game's entry has a 32-bit descriptor; that of a reimplementation is its decoder. */
    volatile uint64_t game[3] = {$address, ((uint32_t *)word(24))[1], 0};
    int (*decode)() = elf[7] == CELL_OS ? (void *)game : (void *)word(24);
    memset(records, 0xee, capacity * $record_bytes);
    int result = decode(context, input, size, records, capacity);

    say(1, "result ");
    say_number(result);
    say(1, "\ncontext");
    say_bytes(context, sizeof context);
    long used = capacity * $record_bytes;
    while (used && records[used - 1] == 0xee)
        used--;
    for (long index = 0; index * $record_bytes < used; index++) {
        say(1, "record ");
        say_number(index);
        say_bytes(records + index * $record_bytes, $record_bytes);
    }
    call(EXIT, 0, 0, 0, 0);
}
