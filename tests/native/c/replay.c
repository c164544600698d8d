/* Runs a target on each input from stdin (a 32-bit length, then the bytes), and prints the summary
   of each. The first line names the kernels. */
#include <stdio.h>

#include "target.h"

int main(void) {
    db_kernels_init(NULL);
    for (int level = 0; db_kernels_at(level); level++) {
        const db_kernels *k = db_kernels_at(level);
        printf("%s %s %s %s ", k->level, k->names.sha256_many, k->names.crc32, k->names.decode);
    }
    for (uint32_t size; puts("") >= 0 && fread(&size, sizeof size, 1, stdin) == 1;) {
        /* Exactly as large as the input, so that the sanitizer sees any read past it. */
        uint8_t digest[32], *data = malloc(size);
        if (!data || fread(data, 1, size, stdin) != size) return 1;
        try_every_level(data, size, digest);
        for (int i = 0; i < 32; i++) printf("%02x", digest[i]);
        free(data);
    }
    return 0;
}
