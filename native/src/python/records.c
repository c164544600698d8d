#include "python/records.h"

static PyMemberDef *fields_of(PyTypeObject *type) { return PyType_GetSlot(type, Py_tp_members); }

static Py_ssize_t field_count(PyTypeObject *type) {
    Py_ssize_t count = 0;
    for (PyMemberDef *field = fields_of(type); field->name; field++) count++;
    return count;
}

static PyObject *values_of(PyObject *self) {
    PyMemberDef *fields = fields_of(Py_TYPE(self));
    PyObject *values = PyTuple_New(field_count(Py_TYPE(self)));
    for (int i = 0; values && fields[i].name; i++) {
        PyObject *value = PyMember_GetOne((char *)self, &fields[i]);
        if (!value || PyTuple_SetItem(values, i, value) < 0) Py_CLEAR(values);
    }
    return values;
}

static PyObject *create(PyTypeObject *type, PyObject *values, PyObject *keywords) {
    if ((keywords && PyDict_Size(keywords)) || PyTuple_Size(values) != field_count(type))
        return PyErr_Format(PyExc_TypeError, "%zd positional values are needed", field_count(type));
    PyObject *self = PyType_GenericAlloc(type, 0);
    for (int i = 0; self && fields_of(type)[i].name; i++) {
        PyMemberDef field = fields_of(type)[i];
        field.flags &= ~READONLY;
        PyObject *value = PyTuple_GetItem(values, i);
        /* Anything else could form a cycle, which nothing would collect. */
        if (value != Py_None && !PyUnicode_CheckExact(value) && !PyLong_CheckExact(value))
            PyErr_Format(PyExc_TypeError, "%s must be a string, an integer or None", field.name);
        else PyMember_SetOne((char *)self, &field, value);
        if (PyErr_Occurred()) Py_CLEAR(self);
    }
    return self;
}

static void destroy(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    for (PyMemberDef *field = fields_of(type); field->name; field++)
        if (field->type == T_OBJECT_EX) Py_XDECREF(*(PyObject **)((char *)self + field->offset));
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *compare(PyObject *self, PyObject *other, int relation) {
    if (Py_TYPE(self) != Py_TYPE(other) || (relation != Py_EQ && relation != Py_NE))
        Py_RETURN_NOTIMPLEMENTED;
    PyObject *ours = values_of(self), *theirs = ours ? values_of(other) : NULL;
    PyObject *result = theirs ? PyObject_RichCompare(ours, theirs, relation) : NULL;
    Py_XDECREF(ours);
    Py_XDECREF(theirs);
    return result;
}

static Py_hash_t hash(PyObject *self) {
    PyObject *values = values_of(self);
    Py_hash_t result = values ? PyObject_Hash(values) : -1;
    Py_XDECREF(values);
    return result;
}

static PyObject *describe(PyObject *self) {
    PyMemberDef *fields = fields_of(Py_TYPE(self));
    PyObject *values = values_of(self), *text = values ? PyType_GetName(Py_TYPE(self)) : NULL;
    for (int i = 0; text && fields[i].name; i++) {
        PyObject *longer =
            PyUnicode_FromFormat("%U%s%s=%R%s", text, i ? ", " : "(", fields[i].name,
                                 PyTuple_GetItem(values, i), fields[i + 1].name ? "" : ")");
        Py_DECREF(text);
        text = longer;
    }
    Py_XDECREF(values);
    return text;
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    return Py_BuildValue("ON", Py_TYPE(self), values_of(self));
}

PyTypeObject *db_py_record_type(const char *name, const char *doc, int size, PyMemberDef *fields) {
    static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};
    PyType_Slot slots[] = {
        {Py_tp_doc, (void *)doc}, {Py_tp_members, fields},  {Py_tp_methods, methods},
        {Py_tp_new, create},      {Py_tp_dealloc, destroy}, {Py_tp_richcompare, compare},
        {Py_tp_hash, hash},       {Py_tp_repr, describe},   {0},
    };
    PyType_Spec spec = {name, size, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};
    return (PyTypeObject *)PyType_FromSpec(&spec);
}
