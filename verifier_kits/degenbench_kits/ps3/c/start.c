/* The rest of the game: it decodes one resource, and exits with the result. */

int decode() __attribute__((noipa));

static const unsigned char resource[] = {$resource};
static unsigned context[$context_bytes / 4], records[$capacity * $record_bytes / 4];

void start(void)
{
    long result = decode(context, resource, sizeof resource, records, ${capacity}ul);
    register long status __asm__("r3") = result;
    register long sys_process_exit __asm__("r11") = 3;
    __asm__ volatile("sc" : : "r"(status), "r"(sys_process_exit) : "memory");
    for (;;)
        ;
}
