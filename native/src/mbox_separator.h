/* Telling an mbox separator from prose that begins with "From ". */
#pragma once

#include "base.h"

/* Whether the text after "From " is a sender and a date, and nothing else. */
bool db_is_dated_separator(const uint8_t *text, size_t size);
