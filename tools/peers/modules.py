"""The test modules that are run, whole.

They were chosen for their subjects and for their plain running time, before any was run fused. Do not drop one because
it fails or fuses little.
"""

PROJECTS = {"numpy": "numpy", "scipy": "scipy", "sklearn": "scikit-learn", "skimage": "scikit-image",
            "pandas": "pandas"}  # fmt: skip

_BY_PACKAGE = {
    "numpy._core.tests": "umath ufunc numeric function_base shape_base indexing einsum",
    "numpy.lib.tests": "function_base nanfunctions arraypad histograms index_tricks twodim_base shape_base arraysetops "
                       "stride_tricks type_check",
    "numpy.linalg.tests": "linalg",
    "numpy.ma.tests": "core extras",
    "numpy.polynomial.tests": "polynomial chebyshev classes",
    "numpy.fft.tests": "pocketfft",
    "scipy.stats.tests": "stats morestats mstats_basic entropy rank",
    "scipy.signal.tests": "filter_design windows spectral waveforms",
    "scipy.special.tests": "basic logsumexp",
    "scipy.interpolate.tests": "interpolate polyint rgi",
    "scipy.optimize.tests": "minpack zeros",
    "scipy.ndimage.tests": "interpolation measurements",
    "scipy.integrate.tests": "quadrature",
    "scipy.spatial.tests": "distance",
    "sklearn.metrics.tests": "classification ranking regression",
    "sklearn.preprocessing.tests": "data",
    "skimage.color.tests": "colorconv",
    "skimage.filters.tests": "edges thresholding",
    "skimage.exposure.tests": "exposure",
    "skimage.metrics.tests": "structural_similarity",
    "skimage.transform.tests": "geometric",
    "skimage.util.tests": "dtype",
    "pandas.tests": "nanops",
    "pandas.tests.arithmetic": "numeric",
    "pandas.tests.reductions": "reductions stat_reductions",
    "pandas.tests.series": "ufunc",
    "pandas.tests.frame": "arithmetic reductions",
}  # fmt: skip
MODULES = [f"{package}.test_{name}" for package, names in _BY_PACKAGE.items() for name in names.split()]

QUICK = [
    "numpy.lib.tests.test_nanfunctions",
    "numpy.polynomial.tests.test_polynomial",
    "scipy.signal.tests.test_windows",
    "scipy.special.tests.test_logsumexp",
    "sklearn.metrics.tests.test_regression",
    "skimage.color.tests.test_colorconv",
    "pandas.tests.reductions.test_stat_reductions",
]
