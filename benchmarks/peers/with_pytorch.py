"""PyTorch on the first CUDA device, in true f32. Arguments: work, size, repeats.

Results go into host tensors that were allocated and touched beforehand, as Millrace's do.
"""

import json
import sys
from typing import Callable

from timing import absent, emit, is_wanted, measure, require

torch = require("torch")
if not torch.cuda.is_available():
    absent("it finds no CUDA device")
emit(version=f"{torch.__version__} on {torch.cuda.get_device_name()}")
torch.set_float32_matmul_precision("highest")
Tensor = torch.Tensor

RESIDENT_CALLS = 20
STEADY_CALLS = 200
TRANSFER_BUFFERS = 8
F32_TOLERANCE = 1e-6
SAMPLE_STRIDE = 65_537
HOST_MEMORY = {"ordinary": False, "pinned": True}


def uniform(*shape: int) -> Tensor:
    return torch.rand(shape, device="cuda") * 2 - 1


def on_host(tensor: Tensor, pinned: bool) -> Tensor:
    return torch.empty(tensor.shape, pin_memory=pinned).copy_(tensor)


def upload(tensor: Tensor) -> Tensor:
    return tensor.to("cuda", non_blocking=True)


def measure_gpu(
    name: str,
    run: Callable[[], object],
    is_right: Callable[[], bool],
    calls: int = 1,
    prepare: Callable[[], object] = lambda: None,
) -> None:
    def prepare_and_wait() -> None:
        prepare()
        torch.cuda.synchronize()

    def run_and_wait() -> None:
        for _ in range(calls):
            run()
        torch.cuda.synchronize()

    measure(f"PyTorch, {name}", run_and_wait, is_right, calls, prepare_and_wait)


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


def relative_error(a: Tensor, b: Tensor, c: Tensor) -> float:
    """The largest error of some rows of c = a·b, against |a|·|b|."""
    rows = torch.linspace(0, len(a) - 1, 4).long()
    left, right = a[rows].double(), b.double()
    return ((c[rows] - left @ right).abs() / (left.abs() @ right.abs()).clamp_min(1e-300)).max().item()


def shapes(cases: list[dict]) -> None:
    for case in cases:
        rows, inner, columns = case["rows"], case["inner"], case["columns"]
        a = uniform(inner, rows).T if case.get("transposeA") else uniform(rows, inner)
        b = uniform(columns, inner).T if case.get("transposeB") else uniform(inner, columns)
        c = uniform(rows, columns)
        measure_gpu(
            case["name"],
            lambda: torch.matmul(a, b, out=c),
            lambda: relative_error(a, b, c) <= F32_TOLERANCE,
            case["calls"],
            lambda: c.fill_(torch.nan),
        )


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


def measure_copies(name: str, sources: list[Tensor], targets: list[Tensor]) -> None:
    def copy() -> None:
        for source, target in zip(sources, targets):
            target.copy_(source, non_blocking=True)

    def spoil() -> None:
        for target in targets:
            target[::SAMPLE_STRIDE] = torch.nan

    def is_right() -> bool:
        return all(a[::SAMPLE_STRIDE].cpu().equal(b[::SAMPLE_STRIDE].cpu()) for a, b in zip(sources, targets))

    measure_gpu(name, copy, is_right, prepare=spoil)


def upload_and_download(size: int) -> None:
    resident = [uniform(size // 4) for _ in range(TRANSFER_BUFFERS)]
    for memory, pinned in HOST_MEMORY.items():
        if not any(is_wanted(f"PyTorch, {memory} {direction}") for direction in ("upload", "download")):
            continue
        sources, targets = ([on_host(tensor, pinned) for tensor in resident] for _ in range(2))
        measure_copies(f"{memory} upload", sources, resident)
        measure_copies(f"{memory} download", resident, targets)


def measure_axpy(name: str, x: Tensor, calls: int, reads_each: bool = False) -> None:
    y = torch.zeros_like(x)
    run = (lambda: y.add_(x, alpha=0.5).cpu()) if reads_each else (lambda: y.add_(x, alpha=0.5))
    measure_gpu(name, run, lambda: torch.allclose(y, x * (calls / 2), rtol=1e-4, atol=0), calls, y.zero_)


def tiny_tasks(tasks: int) -> None:
    x = torch.arange(1.0, 65.0, device="cuda")
    measure_axpy("a tiny task", x, tasks)
    measure_axpy("a tiny task and its read", x, tasks, reads_each=True)


def reductions(length: int) -> None:
    values = torch.rand(length, device="cuda")
    measure_axpy("axpy", values, STEADY_CALLS)

    exact = values.double().sum().item()
    results = []

    def is_sum(total: float) -> bool:
        return abs(total / exact - 1) < 1e-5

    def is_histogram(counts: Tensor) -> bool:
        return counts.double().sum().item() == length

    for name, read, is_right in (
        ("sum and its read", lambda: values.sum().item(), is_sum),
        ("histogram and its read", lambda: torch.histc(values, 256, 0, 1).cpu(), is_histogram),
    ):
        measure_gpu(
            name, lambda: results.append(read()), lambda: all(map(is_right, results)), STEADY_CALLS, results.clear
        )

    total = torch.zeros((), device="cuda")
    measure_gpu("sum", lambda: torch.sum(values, 0, out=total), lambda: is_sum(total.item()), RESIDENT_CALLS)
    for bins in 256, 4096:
        counts = torch.zeros(bins, device="cuda")
        measure_gpu(
            f"histogram in {bins} bins",
            lambda: torch.histc(values, bins, 0, 1, out=counts),
            lambda: is_histogram(counts),
            RESIDENT_CALLS,
        )


WORK = {
    "product": product,
    "resident-product": resident_product,
    "shapes": shapes,
    "cholesky": cholesky,
    "tiny-tasks": tiny_tasks,
    "reductions": reductions,
    "upload-and-download": upload_and_download,
}
WORK[sys.argv[1]](json.loads(sys.argv[2]))
