#include "mbox_separator.h"

enum { MOST_WORDS = 24 };

static bool is_among(const uint8_t *word, const char *triples) {
    for (; *triples; triples += 3)
        if (memcmp(word, triples, 3) == 0) return true;
    return false;
}

/* In a pattern, 9 is any digit and A any capital. */
static bool fits(const uint8_t *word, size_t size, const char *pattern) {
    for (size_t i = 0; i < size; i++) {
        char kind = word[i] >= '0' && word[i] <= '9'   ? '9'
                    : word[i] >= 'A' && word[i] <= 'Z' ? 'A'
                                                       : word[i];
        if (!pattern[i] || kind != pattern[i]) return false;
    }
    return !pattern[size];
}

/* Weekday, Month, Day, Time, Year, Zone, '@' for an address, 'a' for "at", '?' for the rest. */
static char classify(const uint8_t *word, size_t size) {
    static const struct {
        const char *pattern;
        char kind;
    } shapes[] = {
        {"9", 'D'},     {"99", 'D'},   {"99:99:99", 'T'}, {"9999", 'Y'},  {"9:99:99", 'T'},
        {"99:99", 'T'}, {"9:99", 'T'}, {"+9999", 'Z'},    {"-9999", 'Z'}, {"AA", 'Z'},
        {"AAA", 'Z'},   {"AAAA", 'Z'}, {"at", 'a'},
    };
    if ((size == 3 || (size == 4 && word[3] == ',')) && is_among(word, "MonTueWedThuFriSatSun"))
        return 'W';
    if (size == 3 && is_among(word, "JanFebMarAprMayJunJulAugSepOctNovDec")) return 'M';
    if (memchr(word, '@', size)) return '@';
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (fits(word, size, shapes[i].pattern)) return shapes[i].kind;
    return '?';
}

bool db_is_dated_separator(const uint8_t *text, size_t size) {
    static const char *const dates[] = {"WMDTY", "WMDTZY", "WMDTZZY", "WMDTYZ", "WDMYT", "WDMYTZ"};
    char kinds[MOST_WORDS];
    size_t count = 0;
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        while (at < size && text[at] != ' ' && text[at] != '\t') at++;
        if (at == start) continue;
        if (count == MOST_WORDS) return false;
        kinds[count++] = classify(text + start, at - start);
    }
    for (size_t i = 0; i < sizeof dates / sizeof *dates; i++) {
        size_t length = strlen(dates[i]);
        if (length > count || memcmp(kinds + count - length, dates[i], length) != 0) continue;
        /* One word, "name at host" as list archives write it, or a quoted address with spaces. */
        size_t sender = count - length;
        if (sender <= 1 || (sender == 3 && kinds[1] == 'a') || kinds[sender - 1] == '@')
            return true;
    }
    return false;
}
