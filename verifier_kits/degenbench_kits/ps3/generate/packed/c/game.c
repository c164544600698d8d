/* The game: a script that starts modules, installs decoders and loads resources. */

#include <stdint.h>
#include <string.h>

$decoders

typedef int decoder(void *, const uint8_t *, uint32_t, uint8_t *, uint32_t);
enum { $operations };

$resources

static const struct { const uint8_t *bytes; uint32_t size; } resources[] = {$directory};
static void (*const hooks[])(void) = {$hooks};
decoder *const decoders[] = {$entries};
static const uint8_t script[][3] = {$script};

static decoder *installed[8];
static uint32_t context[$context_bytes / 4] __attribute__((aligned(16))), flags;
static uint8_t asset[1024] __attribute__((aligned(16)));

/* Returns how many resources failed to load. */
__attribute__((noipa)) int play(uint32_t steps)
{
    int failures = 0;
    for (uint32_t step = 0; step < steps; step++) {
        uint32_t first = script[step][1], second = script[step][2];
        switch (script[step][0]) {
        case HOOK:
            hooks[first]();
            break;
        case INSTALL:
            installed[second] = decoders[first];
            break;
        case LOAD:
            memset(context, 0, sizeof context);
            failures += 0 > installed[second](context, resources[first].bytes,
                                              resources[first].size, asset, sizeof asset);
            break;
        case TOGGLE:
            flags ^= first;
            break;
        case ONLY_IF:
            step += !(flags & first);
            break;
        case UNLESS:
            step += !!(flags & first);
            break;
        }
    }
    return failures;
}

int start(void)
{
    long failures = play(sizeof script / sizeof *script);
    register long status __asm__("r3") = failures;
    register long sys_process_exit __asm__("r11") = 3;
    __asm__ volatile("sc" : "+r"(status) : "r"(sys_process_exit) : "memory");
    return status;
}
