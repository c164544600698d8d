/* The option's bit 0 reads on after an end marker, and bit 1 gives the archive an end. */
#include "scanning.h"
#include "tar.h"

static bool scan(const db_hasher *hasher, uint8_t option, db_listing *listing, db_error *error) {
    return db_scan_tar(hasher, (db_tar_options){option & 1, 1 << 16, option & 2 ? 1 << 12 : 0},
                       listing, error);
}

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

/* Mends the headers' checksums, or hardly any mutation would get past them. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed) {
    size = LLVMFuzzerMutate(data, size, most);
    for (size_t at = 1; seed % 16 && at + 512 <= size; at += 512) {
        uint8_t *header = data + at;
        if (memcmp(header + 257, "ustar", 5) != 0) continue;
        unsigned sum = 0;
        memset(header + 148, ' ', 8);
        for (int i = 0; i < 512; i++) sum += header[i];
        snprintf((char *)header + 148, 8, "%06o", sum);
    }
    return size;
}
#endif
