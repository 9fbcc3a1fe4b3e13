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

/* An int of one digit, which is under 2 ** 30. */
#if PY_VERSION_HEX < 0x030C0000
#define nd_is_short_int(value) (PyLong_CheckExact(value) && (size_t)(Py_SIZE(value) + 1) < 3)
#define nd_short_int_of(value) (Py_SIZE(value) * (Py_ssize_t)((PyLongObject *)(value))->ob_digit[0])
#else
#define nd_is_short_int(value) (PyLong_CheckExact(value) && PyUnstable_Long_IsCompact((PyLongObject *)(value)))
#define nd_short_int_of(value) PyUnstable_Long_CompactValue((PyLongObject *)(value))
#endif

/* NumPy keeps no free list of scalars. So we keep the latest few, and use again one that all others have dropped. */
static inline PyObject *nd_new_float64(double value) {
    static PyObject *latest[8];
    static unsigned turn;
    PyObject **slot = &latest[turn++ % 8];
    if (*slot == NULL || Py_REFCNT(*slot) > 1) Py_XSETREF(*slot, PyArrayScalar_New(Double));
    if (*slot != NULL) PyArrayScalar_ASSIGN(*slot, Double, value);
    return Py_XNewRef(*slot);
}

/* As NumPy's indexing makes one. */
static inline PyObject *nd_new_view(PyArrayObject *array, char *data, int ndim, const npy_intp *shape,
                                    const npy_intp *strides) {
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(PyArray_DESCR(array)), ndim, shape,
                                          strides, data, PyArray_FLAGS(array), NULL);
    if (view != NULL && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(array)) < 0) Py_CLEAR(view);
    return view;
}
