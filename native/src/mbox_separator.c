#include "mbox_separator.h"

#include <strings.h>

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

/* Weekday, Month, Day, Time, Year, Zone, '@' for an address or a dash, 'a' for "at", else '?'. */
static char classify(const uint8_t *word, size_t size) {
    static const struct {
        const char *pattern;
        char kind;
    } shapes[] = {
        {"9", 'D'},       {"99", 'D'},    {"99:99:99", 'T'}, {"9999", 'Y'},
        {"9:99:99", 'T'}, {"99:99", 'T'}, {"9:99", 'T'},     {"+9999", 'Z'},
        {"-9999", 'Z'},   {"AA", 'Z'},    {"AAA", 'Z'},      {"AAAA", 'Z'},
        {"at", 'a'},      {"-", '@'},     {"AAA+9999", 'Z'}, {"AAA-9999", 'Z'},
    };
    if ((size == 3 || (size == 4 && word[3] == ',')) && is_among(word, "MonTueWedThuFriSatSun"))
        return 'W';
    if (size == 3 && is_among(word, "JanFebMarAprMayJunJulAugSepOctNovDec")) return 'M';
    if (memchr(word, '@', size)) return '@';
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        if (fits(word, size, shapes[i].pattern)) return shapes[i].kind;
    return '?';
}

static bool is_hex(uint8_t c) { return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'); }

static bool is_patch(const uint8_t *text, size_t size) {
    static const char date[] = " Mon Sep 17 00:00:00 2001";
    size_t hash = 0;
    while (hash < size && is_hex(text[hash])) hash++;
    return (hash == 40 || hash == 64) && size - hash == sizeof date - 1 &&
           memcmp(text + hash, date, sizeof date - 1) == 0;
}

static bool has_time(const uint8_t *text, size_t size) {
    for (size_t at = 0; at + 4 <= size; at++)
        if (fits(text + at, 4, "9:99")) return true;
    return false;
}

/* DB_PROSE unless the words are a sender and a date, and nothing else. */
static db_from_line classify_dated(const char *kinds, size_t count) {
    static const char *const dates[] = {"WMDTY", "WMDTZY", "WMDTZZY", "WMDTYZ",
                                        "WDMYT", "WDMYTZ", "WMDYT",   "WMDYTZ"};
    enum { ASCTIME_FORMS = 4 };
    for (size_t i = 0; i < sizeof dates / sizeof *dates; i++) {
        size_t length = strlen(dates[i]);
        if (length > count || memcmp(kinds + count - length, dates[i], length) != 0) continue;
        /* An address, which may be quoted with spaces, or "name at host" as list archives have. */
        size_t sender = count - length;
        if (!sender || kinds[sender - 1] == '@' || (sender == 3 && kinds[1] == 'a'))
            return DB_DATED;
        if (sender == 1) return i < ASCTIME_FORMS ? DB_DATED : DB_LIKELY;
    }
    return DB_PROSE;
}

db_from_line db_classify_from_line(const uint8_t *text, size_t size) {
    static const char daemon[] = "MAILER-DAEMON";
    if (size == 0 || (size == 1 && *text == '-')) return DB_BARE;
    if (is_patch(text, size)) return DB_PATCH;
    char kinds[MOST_WORDS];
    size_t count = 0;
    bool is_daemon = false;
    for (size_t at = 0; at < size; at++) {
        size_t start = at;
        while (at < size && text[at] != ' ' && text[at] != '\t') at++;
        if (at == start) continue;
        if (count == MOST_WORDS) return DB_PROSE;
        if (!start) is_daemon = at == sizeof daemon - 1 && memcmp(text, daemon, at) == 0;
        kinds[count++] = !start && is_daemon ? '@' : classify(text + start, at - start);
    }
    db_from_line dated = classify_dated(kinds, count);
    if (dated != DB_PROSE) return dated == DB_DATED && is_daemon ? DB_DAEMON : dated;
    /* "From ana@example.org at 9:30:" introduces a quotation. */
    if (count && kinds[0] == '@' && text[size - 1] != ':' && (count == 1 || has_time(text, size)))
        return DB_LIKELY;
    return count == 1 ? DB_WORD : DB_PROSE;
}

size_t db_field_name(const uint8_t *text, size_t size) {
    size_t length = 0;
    while (length < size && text[length] > ' ' && text[length] < 127 && text[length] != ':')
        length++;
    return length < size && text[length] == ':' ? length : 0;
}

bool db_is_mail_field(const uint8_t *name, size_t size) {
    /* A name that ends in a dash stands for all that begin so. */
    static const char *const names[] = {
        "from",         "to",       "cc",       "date",        "subject",
        "message-id",   "status",   "received", "return-path", "delivered-to",
        "mime-version", "content-", "x-",
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        size_t length = strlen(names[i]);
        bool has_length = names[i][length - 1] == '-' ? size >= length : size == length;
        if (has_length && strncasecmp((const char *)name, names[i], length) == 0) return true;
    }
    return false;
}
