/* What the parts of the extension module share. Only the stable ABI is used. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "listing.h"

/* The level in force. Read and written under the GIL. */
extern const db_kernels *db_py_kernels;

/* Raises the error, with `base` added to its offset, and returns NULL. */
PyObject *db_py_raise(const db_error *error, uint64_t base);
PyObject *db_py_hex(const uint8_t digest[32]);

int db_py_add_decoder(PyObject *module);
int db_py_add_listings(PyObject *module);

PyObject *db_py_sha256_many(PyObject *module, PyObject *args);
PyObject *db_py_sha256_ranges(PyObject *module, PyObject *args);
PyObject *db_py_scan_tar(PyObject *module, PyObject *args);
PyObject *db_py_scan_mbox(PyObject *module, PyObject *args);

typedef enum { DB_PY_TAR, DB_PY_MBOX } db_py_format;

/* A sequence that takes over `listing`, and makes a Python object of a row only when asked. */
PyObject *db_py_rows(db_listing *listing, db_py_format format);
