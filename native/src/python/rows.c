/* TarMember, MboxMessage, and the sequence that makes them from a compact listing. */
#include "python/binding.h"

#include "mbox.h"
#include "tar.h"

typedef struct {
    PyObject_HEAD
    db_listing listing;
    db_py_format format;
} rows;

static PyTypeObject *rows_type, *member_type, *message_type;
static PyObject *kind_names[DB_FIFO + 1];

/* Takes over the references in `values`, any of which may be NULL after a failure. */
static PyObject *record(PyTypeObject *type, PyObject **values, int count) {
    PyObject *result = PyErr_Occurred() ? NULL : PyStructSequence_New(type);
    for (int i = 0; i < count; i++) {
        if (result) PyStructSequence_SetItem(result, i, values[i]);
        else Py_XDECREF(values[i]);
    }
    /* It holds only numbers and strings, so the collector need never look at it. */
    if (result && PyObject_GC_IsTracked(result)) PyObject_GC_UnTrack(result);
    return result;
}

static PyObject *name_at(const db_listing *listing, size_t offset) {
    const char *name = (const char *)listing->names.data + offset;
    return PyUnicode_DecodeUTF8(name, strlen(name), "surrogateescape");
}

static PyObject *tar_member(const db_listing *listing, size_t index, const uint8_t *digest) {
    const db_tar_row *row = (const db_tar_row *)listing->rows.data + index;
    bool is_link = row->kind == DB_HARD_LINK || row->kind == DB_SYMLINK;
    PyObject *values[] = {
        name_at(listing, row->path),
        PyLong_FromUnsignedLongLong(row->size),
        row->has_contents ? db_py_hex(digest) : Py_NewRef(Py_None),
        Py_NewRef(kind_names[row->kind]),
        is_link ? name_at(listing, row->link) : Py_NewRef(Py_None),
        PyLong_FromLong(row->mode),
        PyLong_FromLongLong(row->mtime),
        PyLong_FromUnsignedLongLong(row->offset),
    };
    return record(member_type, values, sizeof values / sizeof *values);
}

static PyObject *mbox_message(const db_listing *listing, size_t index, const uint8_t *digest) {
    const db_mbox_row *row = (const db_mbox_row *)listing->rows.data + index;
    PyObject *values[] = {
        PyLong_FromUnsignedLongLong(row->offset),
        PyLong_FromUnsignedLongLong(row->size),
        db_py_hex(digest),
        PyLong_FromUnsignedLongLong(row->stored_size),
        PyLong_FromUnsignedLongLong(row->separator),
    };
    return record(message_type, values, sizeof values / sizeof *values);
}

static Py_ssize_t length(PyObject *self) { return ((rows *)self)->listing.digests.size / 32; }

static PyObject *item(PyObject *self, Py_ssize_t index) {
    const db_listing *listing = &((rows *)self)->listing;
    if (index < 0 || index >= length(self))
        return PyErr_Format(PyExc_IndexError, "index out of range");
    const uint8_t *digest = (const uint8_t *)listing->digests.data + 32 * index;
    return (((rows *)self)->format == DB_PY_TAR ? tar_member : mbox_message)(listing, index,
                                                                             digest);
}

static void destroy(PyObject *self) {
    db_listing_free(&((rows *)self)->listing);
    PyObject_Free(self);
    Py_DECREF(rows_type);
}

PyObject *db_py_rows(db_listing *listing, db_py_format format) {
    rows *self = (rows *)PyType_GenericAlloc(rows_type, 0);
    if (!self) return NULL;
    self->listing = *listing, self->format = format;
    *listing = (db_listing){0};
    return (PyObject *)self;
}

int db_py_add_listings(PyObject *module) {
    static const char *const kinds[] = {"file",  "hardlink", "symlink", "character",
                                        "block", "folder",   "fifo"};
    static PyStructSequence_Field member_fields[] = {
        {"path", "The name, read as UTF-8 with surrogateescape."},
        {"size", "The bytes that extraction would leave, holes included."},
        {"sha256", "In hexadecimal; None unless it is a file or a hard link to one."},
        {"kind", "file, hardlink, symlink, character, block, folder or fifo."},
        {"link", "A link's target, or None."},
        {"mode", "The permission bits."},
        {"mtime", "In whole seconds since 1970."},
        {"offset", "Where its first header lies in the archive."},
        {0},
    };
    static PyStructSequence_Field message_fields[] = {
        {"offset", "Where its first header line lies in the mbox."},
        {"size", "Its bytes after unquoting."},
        {"sha256", "Of those bytes, in hexadecimal."},
        {"stored_size", "Its bytes in the mbox."},
        {"separator_offset", "Where its \"From \" line lies."},
        {0},
    };
    static PyStructSequence_Desc member = {"degenbench_native.TarMember", "One member of a TAR.",
                                           member_fields, 8};
    static PyStructSequence_Desc message = {"degenbench_native.MboxMessage",
                                            "One message of an mbox.", message_fields, 5};
    static PyType_Slot slots[] = {
        {Py_sq_length, length}, {Py_sq_item, item}, {Py_tp_dealloc, destroy}, {0}};
    static PyType_Spec spec = {"degenbench_native._core.Rows", sizeof(rows), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    for (int kind = DB_FILE; kind <= DB_FIFO; kind++)
        if (!(kind_names[kind] = PyUnicode_InternFromString(kinds[kind]))) return -1;
    if (!(rows_type = (PyTypeObject *)PyType_FromSpec(&spec)) ||
        !(member_type = PyStructSequence_NewType(&member)) ||
        !(message_type = PyStructSequence_NewType(&message)))
        return -1;
    return PyModule_AddType(module, member_type) < 0 ? -1 : PyModule_AddType(module, message_type);
}
