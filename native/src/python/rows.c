/* TarMember, MboxMessage, and the sequence that makes them from a compact listing. */
#include "python/records.h"

#include "mbox.h"
#include "tar.h"

typedef struct {
    PyObject_HEAD
    db_listing listing;
    db_py_format format;
} rows;

typedef struct {
    PyObject_HEAD
    PyObject *path, *size, *sha256, *kind, *link;
    long long mode, mtime, offset;
} member;

typedef struct {
    PyObject_HEAD
    PyObject *sha256;
    long long offset, size, stored_size, separator_offset;
} message;

static PyTypeObject *rows_type, *member_type, *message_type;
static PyObject *kind_names[DB_FIFO + 1];

static PyObject *name_at(const db_listing *listing, size_t offset) {
    const char *name = (const char *)listing->names.data + offset;
    return PyUnicode_DecodeUTF8(name, strlen(name), "surrogateescape");
}

static PyObject *tar_member(const db_listing *listing, size_t index, const uint8_t *digest) {
    const db_tar_row *row = (const db_tar_row *)listing->rows.data + index;
    bool is_link = row->kind == DB_HARD_LINK || row->kind == DB_SYMLINK;
    member *self = PyObject_New(member, member_type);
    if (!self) return NULL;
    *self = (member){self->ob_base, .kind = Py_NewRef(kind_names[row->kind]), .mode = row->mode,
                     .mtime = row->mtime, .offset = row->offset};
    if (!(self->path = name_at(listing, row->path)) ||
        !(self->size = PyLong_FromUnsignedLongLong(row->size)) ||
        !(self->sha256 = row->has_contents ? db_py_hex(digest) : Py_NewRef(Py_None)) ||
        !(self->link = is_link ? name_at(listing, row->link) : Py_NewRef(Py_None)))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *mbox_message(const db_listing *listing, size_t index, const uint8_t *digest) {
    const db_mbox_row *row = (const db_mbox_row *)listing->rows.data + index;
    message *self = PyObject_New(message, message_type);
    if (!self) return NULL;
    *self = (message){self->ob_base, db_py_hex(digest), row->offset,
                      row->size,     row->stored_size,  row->separator};
    if (!self->sha256) Py_CLEAR(self);
    return (PyObject *)self;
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

#define FIELD(record, name, type, doc) {#name, type, offsetof(record, name), READONLY, doc}

static PyMemberDef member_fields[] = {
    FIELD(member, path, T_OBJECT_EX, "The name, read as UTF-8 with surrogateescape."),
    FIELD(member, size, T_OBJECT_EX, "The bytes that extraction would leave, holes included."),
    FIELD(member, sha256, T_OBJECT_EX, "In hexadecimal; None unless a file or a hard link to one."),
    FIELD(member, kind, T_OBJECT_EX, "file, hardlink, symlink, character, block, folder or fifo."),
    FIELD(member, link, T_OBJECT_EX, "A link's target, or None."),
    FIELD(member, mode, T_LONGLONG, "The permission bits."),
    FIELD(member, mtime, T_LONGLONG, "In whole seconds since 1970."),
    FIELD(member, offset, T_LONGLONG, "Where its first header lies in the archive."),
    {0},
};

static PyMemberDef message_fields[] = {
    FIELD(message, offset, T_LONGLONG, "Where its first header line lies in the mbox."),
    FIELD(message, size, T_LONGLONG, "Its bytes after unquoting."),
    FIELD(message, sha256, T_OBJECT_EX, "Of those bytes, in hexadecimal."),
    FIELD(message, stored_size, T_LONGLONG, "Its bytes in the mbox."),
    FIELD(message, separator_offset, T_LONGLONG, "Where its \"From \" line lies."),
    {0},
};

int db_py_add_listings(PyObject *module) {
    static const char *const kinds[] = {"file",  "hardlink", "symlink", "character",
                                        "block", "folder",   "fifo"};
    static PyType_Slot slots[] = {
        {Py_sq_length, length}, {Py_sq_item, item}, {Py_tp_dealloc, destroy}, {0}};
    static PyType_Spec spec = {"degenbench_native._core.Rows", sizeof(rows), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    for (int kind = DB_FILE; kind <= DB_FIFO; kind++)
        if (!(kind_names[kind] = PyUnicode_InternFromString(kinds[kind]))) return -1;
    if (!(rows_type = (PyTypeObject *)PyType_FromSpec(&spec)) ||
        !(member_type = db_py_record_type("degenbench_native.TarMember", "One member of a TAR.",
                                          sizeof(member), member_fields)) ||
        !(message_type =
              db_py_record_type("degenbench_native.MboxMessage", "One message of an mbox.",
                                sizeof(message), message_fields)))
        return -1;
    return PyModule_AddType(module, member_type) < 0 ? -1 : PyModule_AddType(module, message_type);
}
