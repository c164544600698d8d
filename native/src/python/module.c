/* degenbench_native._core: start-up, errors and the choice of kernels. */
#include "python/binding.h"

#include <errno.h>

const db_kernels *db_py_kernels;
static PyObject *malformed;

PyObject *db_py_raise(const db_error *error, uint64_t base) {
    if (error->errnum == ENOMEM) return PyErr_NoMemory();
    if (error->errnum) {
        errno = error->errnum;
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    PyObject *arguments =
        Py_BuildValue("(sK)", error->cause, (unsigned long long)(base + error->offset));
    if (arguments) PyErr_SetObject(malformed, arguments);
    Py_XDECREF(arguments);
    return NULL;
}

PyObject *db_py_hex(const uint8_t digest[32]) {
    char text[64];
    /* Arithmetic rather than a table, so that the compiler can vectorise it. */
    for (int i = 0; i < 32; i++) {
        uint8_t high = digest[i] >> 4, low = digest[i] & 15;
        text[2 * i] = high + (high < 10 ? '0' : 'a' - 10);
        text[2 * i + 1] = low + (low < 10 ? '0' : 'a' - 10);
    }
    return PyUnicode_FromStringAndSize(text, sizeof text);
}

static PyObject *levels(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    PyObject *names = PyList_New(0);
    for (int i = 0; names && db_kernels_at(i); i++) {
        PyObject *name = PyUnicode_FromString(db_kernels_at(i)->level);
        if (!name || PyList_Append(names, name) < 0) Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

static PyObject *select_level(PyObject *Py_UNUSED(module), PyObject *name) {
    const char *wanted = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!wanted) return NULL;
    for (int i = 0; db_kernels_at(i); i++) {
        if (strcmp(db_kernels_at(i)->level, wanted) != 0) continue;
        db_py_kernels = db_kernels_at(i);
        Py_RETURN_NONE;
    }
    return PyErr_Format(PyExc_ValueError, "this machine has no kernel level %R", name);
}

static PyObject *kernels(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    const db_kernels *k = db_py_kernels;
    return Py_BuildValue("{ssssssssss}", "level", k->level, "decode", k->names.decode, "crc32",
                         k->names.crc32, "sha256", k->names.sha256, "sha256_many",
                         k->names.sha256_many);
}

static PyObject *lanes(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing)) {
    return PyLong_FromLong(db_py_kernels->best_batch);
}

/* Tells the dispatcher where hashlib's OpenSSL lies: in a module's file, or in Python itself. */
static void start_kernels(void) {
    PyObject *hashlib = PyImport_ImportModule("_hashlib");
    PyObject *file = hashlib ? PyModule_GetFilenameObject(hashlib) : NULL;
    PyObject *path = file ? PyUnicode_EncodeFSDefault(file) : NULL;
    PyErr_Clear();
    db_kernels_init(path ? PyBytes_AsString(path) : hashlib ? "" : NULL);
    for (int i = 0; db_kernels_at(i); i++) db_py_kernels = db_kernels_at(i);
    Py_XDECREF(path);
    Py_XDECREF(file);
    Py_XDECREF(hashlib);
}

static PyMethodDef functions[] = {
    {"levels", levels, METH_NOARGS, NULL},
    {"select_level", select_level, METH_O, NULL},
    {"kernels", kernels, METH_NOARGS, NULL},
    {"lanes", lanes, METH_NOARGS, NULL},
    {"sha256_many", db_py_sha256_many, METH_VARARGS, NULL},
    {"sha256_ranges", db_py_sha256_ranges, METH_VARARGS, NULL},
    {"scan_tar", db_py_scan_tar, METH_VARARGS, NULL},
    {"scan_mbox", db_py_scan_mbox, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "degenbench_native._core",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *errors = PyImport_ImportModule("degenbench_native._malformed");
    malformed = errors ? PyObject_GetAttrString(errors, "Malformed") : NULL;
    Py_XDECREF(errors);
    PyObject *module = malformed ? PyModule_Create(&definition) : NULL;
    if (module && (db_py_add_decoder(module) < 0 || db_py_add_listings(module) < 0))
        Py_CLEAR(module);
    if (module) start_kernels();
    return module;
}
