/* The functions that hash many messages. Each runs without the GIL. */
#include "python/binding.h"

#include <sys/stat.h>

#include "mbox.h"
#include "tar.h"

/* A file descriptor or a buffer, held for the length of a call. */
typedef struct {
    db_source source;
    Py_buffer buffer;
} held_source;

/* A converter for PyArg_ParseTuple, which calls it again with NULL if a later argument fails. */
static int hold(PyObject *object, void *address) {
    held_source *held = address;
    struct stat status;
    if (!object) {
        PyBuffer_Release(&held->buffer);
        return 0;
    }
    *held = (held_source){.source.fd = -1};
    if (!PyLong_Check(object)) {
        if (PyObject_GetBuffer(object, &held->buffer, PyBUF_SIMPLE) < 0) return 0;
        held->source.memory = held->buffer.buf, held->source.size = held->buffer.len;
        return Py_CLEANUP_SUPPORTED;
    }
    if ((held->source.fd = PyObject_AsFileDescriptor(object)) < 0) return 0;
    if (fstat(held->source.fd, &status) < 0) {
        PyErr_SetFromErrno(PyExc_OSError);
        return 0;
    }
    held->source.size = status.st_size;
    return Py_CLEANUP_SUPPORTED;
}

static PyObject *hex_list(const void *digests, size_t count) {
    PyObject *list = PyList_New(count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *text = db_py_hex((const uint8_t *)digests + 32 * i);
        if (!text || PyList_SetItem(list, i, text) < 0) Py_CLEAR(list);
    }
    return list;
}

PyObject *db_py_sha256_many(PyObject *Py_UNUSED(module), PyObject *args) {
    db_hasher hasher = {.kernels = db_py_kernels};
    PyObject *items, *result = NULL;
    if (!PyArg_ParseTuple(args, "O!i", &PyTuple_Type, &items, &hasher.threads)) return NULL;
    size_t count = PyTuple_Size(items), held = 0;
    held_source *sources = calloc(count + 1, sizeof *sources);
    db_message *messages = calloc(count + 1, sizeof *messages);
    uint8_t (*digests)[32] = calloc(count + 1, 32);
    if (!sources || !messages || !digests) PyErr_NoMemory();
    for (; !PyErr_Occurred() && held < count; held++) {
        if (!hold(PyTuple_GetItem(items, held), &sources[held])) break;
        const db_source *source = &sources[held].source;
        messages[held] = (db_message){source->memory, source->fd < 0 ? NULL : source,
                                      .size = source->size, .row = held};
    }
    if (!PyErr_Occurred()) {
        db_error error = {0};
        PyThreadState *thread = PyEval_SaveThread();
        db_hash_many(&hasher, messages, count, NULL, digests, &error);
        PyEval_RestoreThread(thread);
        result = db_failed(&error) ? db_py_raise(&error, 0) : hex_list(digests, count);
    }
    while (held) PyBuffer_Release(&sources[--held].buffer);
    free(sources), free(messages), free(digests);
    return result;
}

static bool hash_ranges(const db_hasher *hasher, const Py_buffer *ranges, db_listing *listing,
                        db_error *error) {
    db_batch batch;
    db_batch_init(&batch, hasher, listing, error);
    uint64_t size = hasher->source->size;
    for (size_t i = 0; i < ranges->len / sizeof(db_extent) && !db_failed(error); i++) {
        db_extent range;
        memcpy(&range, (uint8_t *)ranges->buf + i * sizeof range, sizeof range);
        if (range.offset > size || range.size > size - range.offset)
            db_malformed(error, "the data ends inside a range", size);
        else if (db_batch_extend(&batch, range.offset, range.size)) db_batch_end_message(&batch);
    }
    return db_batch_finish(&batch);
}

PyObject *db_py_sha256_ranges(PyObject *Py_UNUSED(module), PyObject *args) {
    held_source held;
    db_hasher hasher = {.kernels = db_py_kernels, .source = &held.source};
    Py_buffer ranges;
    db_listing listing = {0};
    db_error error = {0};
    if (!PyArg_ParseTuple(args, "O&y*i", hold, &held, &ranges, &hasher.threads)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = hash_ranges(&hasher, &ranges, &listing, &error);
    PyEval_RestoreThread(thread);
    PyObject *result =
        ok ? hex_list(listing.digests.data, listing.digests.size / 32) : db_py_raise(&error, 0);
    db_listing_free(&listing);
    PyBuffer_Release(&ranges);
    PyBuffer_Release(&held.buffer);
    return result;
}

static PyObject *finish_scan(held_source *held, db_listing *listing, db_py_format format,
                             const db_error *error) {
    PyObject *result = db_failed(error) ? db_py_raise(error, 0) : db_py_rows(listing, format);
    db_listing_free(listing);
    PyBuffer_Release(&held->buffer);
    return result;
}

PyObject *db_py_scan_tar(PyObject *Py_UNUSED(module), PyObject *args) {
    held_source held;
    db_hasher hasher = {.kernels = db_py_kernels, .source = &held.source};
    int concatenated;
    unsigned long long holes, end;
    db_listing listing = {0};
    db_error error = {0};
    if (!PyArg_ParseTuple(args, "O&pKKi", hold, &held, &concatenated, &holes, &end,
                          &hasher.threads))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    db_scan_tar(&hasher, (db_tar_options){concatenated, holes, end}, &listing, &error);
    PyEval_RestoreThread(thread);
    return finish_scan(&held, &listing, DB_PY_TAR, &error);
}

PyObject *db_py_scan_mbox(PyObject *Py_UNUSED(module), PyObject *args) {
    held_source held;
    db_hasher hasher = {.kernels = db_py_kernels, .source = &held.source};
    int dialect;
    db_listing listing = {0};
    db_error error = {0};
    if (!PyArg_ParseTuple(args, "O&ii", hold, &held, &dialect, &hasher.threads)) return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    db_scan_mbox(&hasher, dialect, &listing, &error);
    PyEval_RestoreThread(thread);
    return finish_scan(&held, &listing, DB_PY_MBOX, &error);
}
