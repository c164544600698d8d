/* Borrows the block function behind hashlib, so that no CPU hashes more slowly than hashlib. */
#include <dlfcn.h>

#include "kernels/implementations.h"

static int (*init)(void *context);
static int (*update)(void *context, const void *data, size_t size);

static void sha256(uint32_t state[8], const uint8_t *data, size_t blocks) {
    /* SHA256_CTX is a public struct of 112 bytes that begins with the state. */
    uint64_t context[64];
    init(context);
    memcpy(context, state, 32);
    update(context, data, blocks * 64);
    memcpy(state, context, 32);
}

db_sha256_fn *db_sha256_libcrypto(const char *library) {
    void *handle = library ? dlopen(*library ? library : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle) return NULL;
    *(void **)&init = dlsym(handle, "SHA256_Init");
    *(void **)&update = dlsym(handle, "SHA256_Update");
    if (!init || !update) return NULL;

    uint32_t theirs[8] = {1, 2, 3, 4, 5, 6, 7, 8}, ours[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    sha256(theirs, (const uint8_t *)db_sha256_rounds, 4);
    db_sha256_portable(ours, (const uint8_t *)db_sha256_rounds, 4);
    return memcmp(theirs, ours, sizeof ours) == 0 ? sha256 : NULL;
}
