/* What the direct path needs of ndarrays and NumPy scalars beyond what Cython declares. */
#pragma once
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>

#define ND_WARNS_ON_WRITE (1u << 31) /* NumPy's flag on the results of broadcast_arrays */
#define nd_is_writeable(array) \
    (((unsigned)PyArray_FLAGS(array) & (NPY_ARRAY_WRITEABLE | ND_WARNS_ON_WRITE)) == NPY_ARRAY_WRITEABLE)
#define nd_has_weak_references(array) (((PyArrayObject_fields *)(array))->weakreflist != NULL)
#define nd_has_metadata(descr) (PyDataType_METADATA(descr) != NULL)
#define nd_is_ndarray(value) Py_IS_TYPE(value, &PyArray_Type)
#define nd_is_float64(value) Py_IS_TYPE(value, &PyDoubleArrType_Type)
#define nd_float64_of(value) PyArrayScalar_VAL(value, Double)
/* Every numeric scalar that has kernels keeps its value at the same place. */
#define nd_value_of_scalar(scalar) ((char *)&PyArrayScalar_VAL(scalar, Double))

static inline PyObject *nd_new_float64(double value) {
    PyObject *scalar = PyArrayScalar_New(Double);
    if (scalar != NULL) PyArrayScalar_ASSIGN(scalar, Double, value);
    return scalar;
}

/* As NumPy's indexing makes one. */
static inline PyObject *nd_new_view(PyArrayObject *array, char *data, int ndim, const npy_intp *shape,
                                    const npy_intp *strides) {
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(array)), ndim, shape,
                                          strides, data, PyArray_FLAGS(array), NULL);
    if (view != NULL && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(array)) < 0) Py_CLEAR(view);
    return view;
}
