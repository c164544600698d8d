/* Frozen records of numbers and strings. Unlike named tuples, they keep numbers unboxed until read
   and hide from the garbage collector, which halves the cost of listing small members. */
#pragma once

#include "python/binding.h"

#include <structmember.h>

/* `fields` describes a struct of `size` bytes that begins with PyObject_HEAD. */
PyTypeObject *db_py_record_type(const char *name, const char *doc, int size, PyMemberDef *fields);
