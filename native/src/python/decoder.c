/* BodyDecoder, over body.c. */
#include "python/binding.h"

#include "body.h"

/* Below this, taking the GIL back would cost more than the work. */
enum { WORTH_RELEASING_THE_GIL = 8 << 10 };

typedef struct {
    PyObject_HEAD
    db_body body;
    bool busy;
} decoder;

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    int encoding, stuffed, sha256, crc32;
    if (!PyArg_ParseTuple(args, "ippp", &encoding, &stuffed, &sha256, &crc32)) return NULL;
    if (encoding < DB_PLAIN || encoding > DB_YENC)
        return PyErr_Format(PyExc_ValueError, "no such encoding");
    decoder *self = (decoder *)PyType_GenericAlloc(type, 0);
    if (!self) return NULL;
    self->body =
        (db_body){db_py_kernels, encoding, stuffed, .wants_sha256 = sha256, .wants_crc32 = crc32};
    db_sha256_init(&self->body.sha256);
    return (PyObject *)self;
}

/* The stable ABI cannot resize bytes. A new object that is nearly full is cut where it lies,
   which saves copying it. */
static PyObject *cut(PyObject *bytes, size_t size) {
    char *text = PyBytes_AsString(bytes);
    size_t room = PyBytes_Size(bytes);
    if (size >= room - room / 8) {
        text[size] = 0;
        Py_SET_SIZE((PyVarObject *)bytes, size);
        return bytes;
    }
    PyObject *copy = PyBytes_FromStringAndSize(text, size);
    Py_DECREF(bytes);
    return copy;
}

static PyObject *decode(decoder *self, const uint8_t *in, size_t size, uint64_t offset,
                        size_t *consumed) {
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, db_body_bound(&self->body, size));
    if (!bytes) return NULL;
    uint8_t *out = (uint8_t *)PyBytes_AsString(bytes);
    db_error error = {0};
    size_t written;
    self->busy = true;
    PyThreadState *thread = size >= WORTH_RELEASING_THE_GIL ? PyEval_SaveThread() : NULL;
    bool ok = db_body_feed(&self->body, in, size, consumed, out, &written, &error);
    if (thread) PyEval_RestoreThread(thread);
    self->busy = false;
    if (ok) return cut(bytes, written);
    Py_DECREF(bytes);
    return db_py_raise(&error, offset);
}

static PyObject *in_use(void) {
    return PyErr_Format(PyExc_RuntimeError, "another thread is using this decoder");
}

static PyObject *feed(PyObject *self, PyObject *args) {
    Py_buffer lines;
    Py_ssize_t start;
    unsigned long long base;
    size_t consumed = 0;
    if (!PyArg_ParseTuple(args, "y*nK", &lines, &start, &base)) return NULL;
    PyObject *bytes = NULL;
    if (start < 0 || start > lines.len) PyErr_Format(PyExc_ValueError, "start is out of range");
    else if (((decoder *)self)->busy) in_use();
    else
        bytes = decode((decoder *)self, (uint8_t *)lines.buf + start, lines.len - start,
                       base + start, &consumed);
    PyBuffer_Release(&lines);
    return bytes ? Py_BuildValue("(Nn)", bytes, start + (Py_ssize_t)consumed) : NULL;
}

static PyObject *finish(PyObject *self, PyObject *args) {
    db_body *body = &((decoder *)self)->body;
    unsigned long long offset;
    uint8_t digest[32];
    db_error error = {0};
    if (!PyArg_ParseTuple(args, "K", &offset)) return NULL;
    if (((decoder *)self)->busy) return in_use();
    if (!db_body_finish(body, digest, &error)) return db_py_raise(&error, offset);
    return Py_BuildValue("(NN)", body->wants_sha256 ? db_py_hex(digest) : Py_NewRef(Py_None),
                         body->wants_crc32 ? PyLong_FromUnsignedLong(body->crc32)
                                           : Py_NewRef(Py_None));
}

/* glibc returns freed memory to the system until it has once seen a larger block freed. Faulting
   each article's pages in again would take longer than decoding it. */
static void keep_freed_articles(void) {
    void *volatile untouched = malloc(8 << 20);
    free(untouched);
}

int db_py_add_decoder(PyObject *module) {
    keep_freed_articles();
    static PyMethodDef methods[] = {
        {"feed", feed, METH_VARARGS, NULL},
        {"finish", finish, METH_VARARGS, NULL},
        {0},
    };
    static PyType_Slot slots[] = {{Py_tp_new, create}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"degenbench_native._core.BodyDecoder", sizeof(decoder), 0,
                               Py_TPFLAGS_DEFAULT, slots};
    PyObject *type = PyType_FromSpec(&spec);
    int status = type ? PyModule_AddType(module, (PyTypeObject *)type) : -1;
    Py_XDECREF(type);
    return status;
}
