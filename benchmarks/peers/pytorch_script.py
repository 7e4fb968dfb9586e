"""What a PyTorch user writes for a product of files, timed once from the end of its imports. Arguments: folder, 0."""

import sys
from pathlib import Path

from timing import absent, emit, measure, require

numpy, torch = require("numpy"), require("torch")
a_path, b_path, c_path = (Path(sys.argv[1], f"{name}.npy") for name in "abc")


def multiply() -> None:
    # Asking sooner would start the driver off the clock.
    if not torch.cuda.is_available():
        absent("it finds no CUDA device")
    a, b = (torch.from_numpy(numpy.load(path)).cuda() for path in (a_path, b_path))
    numpy.save(c_path, (a @ b).cpu().numpy())


def is_right() -> bool:
    a, b, c = (numpy.load(path, mmap_mode="r") for path in (a_path, b_path, c_path))
    corner = a[-8:].astype(numpy.float64) @ b[:, -8:].astype(numpy.float64)
    return numpy.allclose(c[-8:, -8:], corner, rtol=0, atol=len(a) * 2e-7)


measure("PyTorch, after its import", multiply, is_right, prepare=lambda: c_path.unlink(missing_ok=True))
emit(version=torch.__version__)
