/* Gives an existing ndarray its memory, through the fields that NumPy documents for PyArrayObject. */
#pragma once
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#define ND_FIELDS(array) ((PyArrayObject_fields *)(array))

static void nd_free_nothing(void *context, void *data, size_t size) {}

/* A pending ndarray owns its data as far as NumPy can tell, but there is nothing to free. */
static PyDataMem_Handler nd_pending_handler = {"nd4jpy_pending", 1, {NULL, NULL, NULL, NULL, nd_free_nothing}};

static inline void nd_hold_through(PyArrayObject *array, PyObject *capsule) {
    Py_CLEAR(ND_FIELDS(array)->base);
    ND_FIELDS(array)->mem_handler = Py_NewRef(capsule);
    ND_FIELDS(array)->flags |= NPY_ARRAY_OWNDATA;
}

static inline PyObject *nd_pending_capsule(PyArrayObject *array, PyCapsule_Destructor destructor) {
    PyObject *capsule = ND_FIELDS(array)->mem_handler;
    return capsule != NULL && PyCapsule_GetDestructor(capsule) == destructor ? capsule : NULL;
}

static inline void nd_point_at(PyArrayObject *array, char *data) { ND_FIELDS(array)->data = data; }

/* Afterwards `source`, which owned the memory, is a view of `target`. */
static inline void nd_move_memory(PyArrayObject *source, PyArrayObject *target) {
    PyObject *capsule = ND_FIELDS(target)->mem_handler;
    ND_FIELDS(target)->data = ND_FIELDS(source)->data;
    ND_FIELDS(target)->mem_handler = ND_FIELDS(source)->mem_handler;
    ND_FIELDS(source)->mem_handler = NULL;
    ND_FIELDS(source)->flags &= ~NPY_ARRAY_OWNDATA;
    ND_FIELDS(source)->base = Py_NewRef((PyObject *)target);
    Py_DECREF(capsule);
}

/* An ndarray cannot raise when it is read, so one whose contents were lost is left with no elements. */
static inline void nd_give_up(PyArrayObject *array) {
    static const double nothing[2] = {NAN, NAN};
    PyArrayObject_fields *fields = ND_FIELDS(array);
    for (int axis = 0; axis < fields->nd; axis++) fields->dimensions[axis] = 0;
    fields->data = (char *)nothing;
    fields->flags &= ~(NPY_ARRAY_OWNDATA | NPY_ARRAY_WRITEABLE);
    Py_CLEAR(fields->mem_handler);
}

static inline void nd_reshape_in_place(PyArrayObject *array, const Py_ssize_t *shape, const Py_ssize_t *strides) {
    memcpy(ND_FIELDS(array)->dimensions, shape, ND_FIELDS(array)->nd * sizeof(npy_intp));
    memcpy(ND_FIELDS(array)->strides, strides, ND_FIELDS(array)->nd * sizeof(npy_intp));
    PyArray_UpdateFlags(array, NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS);
}

/* Every numeric scalar that has kernels keeps its value at the same place. */
#define nd_value_of_scalar(scalar) ((char *)&PyArrayScalar_VAL(scalar, Double))

/* For an instance of a compiled type that declares `__weakref__`, or of its subclass. */
#define nd_is_weakly_held(value) (*(PyObject **)((char *)(value) + Py_TYPE(value)->tp_weaklistoffset) != NULL)
