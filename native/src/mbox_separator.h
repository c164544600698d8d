/* Telling an mbox separator from prose that begins with "From ". */
#pragma once

#include "base.h"

/* What follows "From ", from the least like a separator to the most. */
typedef enum {
    DB_PROSE,
    DB_WORD,   /* one word, which may be a user's name */
    DB_LIKELY, /* an address alone or with a time, or a word and a date as people write it */
    DB_PATCH,  /* git's commit hash and fixed date */
    DB_BARE,   /* nothing, or a dash */
    DB_DATED,  /* a sender and a date as mail programs write them */
    DB_DAEMON, /* the same, from MAILER-DAEMON */
} db_from_line;

/* `text` is the rest of the line, without blanks around it. */
db_from_line db_classify_from_line(const uint8_t *text, size_t size);

/* The length of the field name with which `text` begins, or 0 if it is no header field. */
size_t db_field_name(const uint8_t *text, size_t size);

/* Whether mail has a field of this name, as against prose such as "Year: 1963". */
bool db_is_mail_field(const uint8_t *name, size_t size);
