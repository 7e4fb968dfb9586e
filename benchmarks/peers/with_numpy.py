"""An f32 product by NumPy's BLAS on one thread. Arguments: side, repeats."""

import os
import sys

from timing import emit, measure, require

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
    os.environ[variable] = "1"
numpy = require("numpy")
emit(version=numpy.__version__)

side = int(sys.argv[1])
a, b = numpy.random.default_rng(1).uniform(-1, 1, (2, side, side)).astype(numpy.float32)
c = numpy.zeros_like(a)
last_row = a[-1].astype(numpy.float64) @ b.astype(numpy.float64)
measure(
    "NumPy, one thread",
    lambda: numpy.matmul(a, b, out=c),
    lambda: numpy.allclose(c[-1], last_row, rtol=0, atol=side * 2e-7),
)
