/* Gives each hard link the size and digest of the latest earlier member that it names. */
#pragma once

#include "tar.h"

bool db_tar_resolve_links(db_listing *listing, db_error *error);
