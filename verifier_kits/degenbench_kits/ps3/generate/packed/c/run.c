/* A Linux program that plays the game, and calls a decoder or an encoder on a file. */

$host

static long number_in(const char *text, int base)
{
    long number = 0;
    for (const char *at = text + 2 * (base == 16 && text[0] && text[1] == 'x'); *at; at++) {
        int digit = *at <= '9' ? *at - '0' : (*at | 32) - 'a' + 10;
        if (digit < 0 || digit >= base || (number = number * base + digit) >> 32)
            fail(text, " is not a number\n");
    }
    return number;
}

/* The game's one system call is its exit. Without that, its entry returns. */
static int play(void)
{
    volatile uint64_t start[3] = {((uint32_t *)word(24))[0], ((uint32_t *)word(24))[1], 0};
    uint32_t *code = (uint32_t *)word(word(32) + 16);
    for (uint64_t index = 0; index < word(word(32) + 32) / 4; index++)
        if (code[index] == 0x44000002)
            code[index] = 0x60000000;
    return ((int (*)(void))start)();
}

__attribute__((used)) static void run(long *stack)
{
    long count = stack[0];
    char **arguments = (char **)stack + 1;
    if (count != 2 && count != 6 && count != 7)
        fail("usage: qemu-ppc64 run.elf ", "ELF [ADDRESS|entry INPUT OUTPUT CAPACITY [CONTEXT_FILE]]\n");
    load(arguments[1]);
    int is_game = elf[7] == CELL_OS, status = is_game ? play() : 0;
    if (count == 2)
        call(EXIT, status, 0, 0, 0);
    if (is_game != !!memcmp(arguments[2], "entry", 6))
        fail(arguments[2], " does not fit: the game takes an address, and your program entry\n");
    long size = slurp(arguments[3], input, sizeof input), capacity = number_in(arguments[5], 10);
    if (capacity > MOST_RECORDS)
        fail(arguments[5], " is not a capacity from 0 to 4096\n");
    if (count > 6)
        slurp(arguments[6], context, sizeof context);

    volatile uint64_t game[3] = {is_game ? number_in(arguments[2], 16) : 0, ((uint32_t *)word(24))[1], 0};
    int (*routine)() = is_game ? (void *)game : (void *)word(24);
    memset(records, 0xee, capacity);
    int result = routine(context, input, size, records, capacity);

    say(1, "result ");
    say_number(result);
    say(1, "\ncontext");
    say_bytes(context, sizeof context);
    /* For writing only; created, or else emptied. */
    long file = call(OPEN, (long)arguments[4], 01101, 0644, 0);
    if (call(WRITE, file, (long)records, result < 0 || result > capacity ? capacity : result, 0) < 0)
        fail(arguments[4], " cannot be written\n");
    call(EXIT, 0, 0, 0, 0);
}
