/* The rest of the game: it decodes one resource, and exits with the result. */

int decode() __attribute__((noipa));

static const unsigned char game_resource[] = {$resource};
static unsigned game_context[($context_bytes + 3) / 4], game_records[$capacity * $record_bytes / 4];

void start(void)
{
    long result = decode(game_context, game_resource, sizeof game_resource, game_records, ${capacity}ul);
    register long status __asm__("r3") = result;
    register long sys_process_exit __asm__("r11") = 3;
    __asm__ volatile("sc" : : "r"(status), "r"(sys_process_exit) : "memory");
    for (;;)
        ;
}
