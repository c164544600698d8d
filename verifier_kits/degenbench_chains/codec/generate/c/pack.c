/* A Linux program that loads a PPU executable and calls its entry, an encoder, on some records. */

$host

enum { MOST_FILE_BYTES = $file_room, CREATE = 01101 };

static uint8_t file[MOST_FILE_BYTES] __attribute__((aligned(16)));

__attribute__((used)) static void run(long *stack)
{
    char **arguments = (char **)stack + 1;
    if (stack[0] != 5)
        fail("usage: qemu-ppc64 pack.elf ", "ELF REVISION RECORDS FILE\n");
    if (arguments[2][0] < '1' || arguments[2][0] > '9' || arguments[2][1])
        fail(arguments[2], " is not a revision\n");
    load(arguments[1]);
    if (elf[7] == CELL_OS)
        fail(arguments[1], " is the game, which has no encoder\n");
    long size = slurp(arguments[3], records, $most_records * $record_bytes);
    if (size % $record_bytes)
        fail(arguments[3], " does not hold whole records\n");
    memset(file, 0xee, sizeof file);
    int (*encode)() = (void *)word(24);
    int result = encode(arguments[2][0] - 48l, records, size / $record_bytes, file, sizeof file);

    say(1, "result ");
    say_number(result);
    say(1, "\n");
    if (result < 0 || result > MOST_FILE_BYTES)
        call(EXIT, 1, 0, 0, 0);
    if (call(WRITE, call(OPEN, (long)arguments[4], CREATE, 0644, 0), (long)file, result, 0) < 0)
        fail(arguments[4], " cannot be written\n");
    call(EXIT, 0, 0, 0, 0);
}
