"""PyTorch on the first CUDA device, in true f32. Arguments: work, size, repeats.

Results go into host tensors that were allocated and touched beforehand, as Millrace's do.
"""

import sys
from typing import Callable

from timing import absent, emit, measure, require

torch = require("torch")
if not torch.cuda.is_available():
    absent("it finds no CUDA device")
emit(version=f"{torch.__version__} on {torch.cuda.get_device_name()}")
torch.set_float32_matmul_precision("highest")
Tensor = torch.Tensor

RESIDENT_CALLS = 20
HOST_MEMORY = {"ordinary": False, "pinned": True}


def uniform(*shape: int) -> Tensor:
    return torch.rand(shape, device="cuda") * 2 - 1


def on_host(tensor: Tensor, pinned: bool) -> Tensor:
    return torch.empty(tensor.shape, pin_memory=pinned).copy_(tensor)


def upload(tensor: Tensor) -> Tensor:
    return tensor.to("cuda", non_blocking=True)


def measure_gpu(name: str, run: Callable[[], object], is_right: Callable[[], bool], calls: int = 1) -> None:
    def run_and_wait() -> None:
        for _ in range(calls):
            run()
        torch.cuda.synchronize()

    torch.cuda.synchronize()
    measure(f"PyTorch, {name}", run_and_wait, is_right, calls)


def is_close(actual: Tensor, expected: Tensor, tolerance: float) -> bool:
    return (actual.cuda().double() - expected).abs().max().item() <= tolerance


def product_check(a: Tensor, b: Tensor) -> Callable[[Tensor], bool]:
    last_row = a[-1].double() @ b.double()
    return lambda c: is_close(c[-1], last_row, len(a) * 2e-7)


def product(side: int) -> None:
    operands = uniform(side, side), uniform(side, side)
    is_right = product_check(*operands)
    for memory, pinned in HOST_MEMORY.items():
        a, b, c = (on_host(tensor, pinned) for tensor in (*operands, operands[0]))
        measure_gpu(f"{memory} tensors", lambda: c.copy_(upload(a) @ upload(b)), lambda: is_right(c))


def resident_product(side: int) -> None:
    a, b, c = (uniform(side, side) for _ in range(3))
    is_right = product_check(a, b)
    measure_gpu("cuBLAS", lambda: torch.matmul(a, b, out=c), lambda: is_right(c), RESIDENT_CALLS)


def cholesky(side: int) -> None:
    lower = uniform(side, side).tril(-1)
    matrix = (lower + lower.T).fill_diagonal_(2 * side**0.5)

    def is_right(factor: Tensor) -> bool:
        rows = factor[-64:].cuda().double()
        return is_close(rows @ rows.T, matrix[-64:, -64:].double(), side**0.5 * 1e-4)

    for memory, pinned in HOST_MEMORY.items():
        a, factor = on_host(matrix, pinned), on_host(matrix, pinned)
        measure_gpu(
            f"{memory} tensors", lambda: factor.copy_(torch.linalg.cholesky(upload(a))), lambda: is_right(factor)
        )


def upload_and_download(size: int) -> None:
    values = uniform(size // 4)
    for memory, pinned in HOST_MEMORY.items():
        resident = torch.zeros_like(values)
        source, target = on_host(values, pinned), on_host(resident, pinned)
        measure_gpu(f"{memory} upload", lambda: resident.copy_(source), lambda: resident.equal(values))
        measure_gpu(f"{memory} download", lambda: target.copy_(resident), lambda: target.equal(source))


def reductions(length: int) -> None:
    values = torch.rand(length, device="cuda")
    exact = values.double().sum().item()
    total = torch.zeros((), device="cuda")
    measure_gpu(
        "sum", lambda: torch.sum(values, 0, out=total), lambda: abs(total.item() / exact - 1) < 1e-5, RESIDENT_CALLS
    )
    for bins in 256, 4096:
        counts = torch.zeros(bins, device="cuda")
        measure_gpu(
            f"histogram in {bins} bins",
            lambda: torch.histc(values, bins, 0, 1, out=counts),
            lambda: counts.double().sum().item() == length,
            RESIDENT_CALLS,
        )


WORK = {
    "product": product,
    "resident-product": resident_product,
    "cholesky": cholesky,
    "reductions": reductions,
    "upload-and-download": upload_and_download,
}
WORK[sys.argv[1]](int(sys.argv[2]))
