"""PyTorch on the first CUDA device, with TF32 off. Arguments: work, size, repeats.

Results go into host tensors that were allocated and touched beforehand, as Millrace's do.
"""

import json
import sys
from typing import Callable

from pytorch_arrays import Work, array_call, transformer_block, uniform
from timing import absent, emit, is_wanted, measure, require

torch = require("torch")
if not torch.cuda.is_available():
    absent("it finds no CUDA device")
emit(version=f"{torch.__version__} on {torch.cuda.get_device_name()}")
torch.set_float32_matmul_precision("highest")
torch.backends.cudnn.allow_tf32 = False
Tensor = torch.Tensor

RESIDENT_CALLS = 20
STEADY_CALLS = 200
TRANSFER_BUFFERS = 8
PIPELINE_BANDS = 8
ERROR_SAMPLES = 256
# Against |a|·|b|, and |l|·|u|.
TOLERANCE = {torch.float32: 1e-6, torch.float64: 2e-15}
LU_TOLERANCE = 2e-6
SAMPLE_STRIDE = 65_537
HOST_MEMORY = {"ordinary": False, "pinned": True}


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


def host_memories() -> list[tuple[str, bool]]:
    """The kinds that are wanted, each with whether it is pinned. Large host tensors take seconds to make."""
    return [(memory, pinned) for memory, pinned in HOST_MEMORY.items() if is_wanted(f"PyTorch, {memory} tensors")]


def pipelined(a: Tensor, b: Tensor, c: Tensor) -> Callable[[], None]:
    """c = a·b in bands of rows, with uploads, products and downloads each on a stream of their own."""
    left, right, result = (torch.empty_like(tensor, device="cuda") for tensor in (a, b, c))
    uploads, products, downloads = torch.cuda.Stream(), torch.cuda.current_stream(), torch.cuda.Stream()
    height = -(-len(a) // PIPELINE_BANDS)

    def run() -> None:
        with torch.cuda.stream(uploads):
            right.copy_(b, non_blocking=True)
        for start in range(0, len(a), height):
            band = slice(start, start + height)
            with torch.cuda.stream(uploads):
                left[band].copy_(a[band], non_blocking=True)
            products.wait_stream(uploads)
            torch.matmul(left[band], right, out=result[band])
            downloads.wait_stream(products)
            with torch.cuda.stream(downloads):
                c[band].copy_(result[band], non_blocking=True)

    return run


def product(side: int) -> None:
    operands = uniform(side, side), uniform(side, side)
    last_row = operands[0][-1].double() @ operands[1].double()

    def measure_product(name: str, run: Callable[[], object], c: Tensor) -> None:
        measure_gpu(name, run, lambda: is_close(c[-1], last_row, side * 2e-7), prepare=lambda: c[-1].fill_(torch.nan))

    streams = "pinned tensors on three streams"
    for memory, pinned in HOST_MEMORY.items():
        if not (is_wanted(f"PyTorch, {memory} tensors") or (pinned and is_wanted(f"PyTorch, {streams}"))):
            continue
        a, b, c = (on_host(tensor, pinned) for tensor in (*operands, operands[0]))
        measure_product(f"{memory} tensors", lambda: c.copy_(upload(a) @ upload(b)), c)
        if pinned:
            measure_product(streams, pipelined(a, b, c), c)


def sampled_error(a: Tensor, b: Tensor, c: Tensor) -> float:
    """The largest error of some entries of c = a·b, against |a|·|b|. Judging f64 takes a wider type."""
    rows, columns = (torch.randint(extent, (ERROR_SAMPLES,)) for extent in c.shape)
    left, right, found = (part.cpu().numpy().astype("longdouble") for part in (a[rows], b.T[columns], c[rows, columns]))
    terms = left * right
    return float((abs(found - terms.sum(1)) / abs(terms).sum(1)).max())


def resident_product(side: int) -> None:
    for name, dtype in ("cuBLAS", torch.float32), ("cuBLAS f64", torch.float64):
        a, b, c = (uniform(side, side, dtype=dtype) for _ in range(3))
        measure_gpu(
            name,
            lambda: torch.matmul(a, b, out=c),
            lambda: sampled_error(a, b, c) <= TOLERANCE[dtype],
            RESIDENT_CALLS,
            lambda: c.fill_(torch.nan),
        )
        emit(name=f"PyTorch, {name}, largest error", ratio=sampled_error(a, b, c))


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
            lambda: relative_error(a, b, c) <= TOLERANCE[c.dtype],
            case["calls"],
            lambda: c.fill_(torch.nan),
        )


def cholesky(side: int) -> None:
    lower = uniform(side, side).tril(-1)
    matrix = (lower + lower.T).fill_diagonal_(2 * side**0.5)

    def is_right(factor: Tensor) -> bool:
        rows = factor[-64:].cuda().double()
        return is_close(rows @ rows.T, matrix[-64:, -64:].double(), side**0.5 * 1e-4)

    for memory, pinned in host_memories():
        a, factor = on_host(matrix, pinned), on_host(matrix, pinned)
        measure_gpu(
            f"{memory} tensors",
            lambda: factor.copy_(torch.linalg.cholesky(upload(a))),
            lambda: is_right(factor),
            prepare=lambda: factor[-1].fill_(torch.nan),
        )


def lu(side: int) -> None:
    matrix = uniform(side, side)

    def is_right(factors: Tensor, pivots: Tensor) -> bool:
        order = list(range(side))
        for row, pivot in enumerate(pivots.tolist()):
            order[row], order[pivot - 1] = order[pivot - 1], order[row]
        resident = factors.cuda().double()
        lower, upper = resident[-1].clone(), resident.triu()
        lower[-1] = 1
        return bool(((lower @ upper - matrix[order[-1]]).abs() <= LU_TOLERANCE * (lower.abs() @ upper.abs())).all())

    for memory, pinned in host_memories():
        a, factors = on_host(matrix, pinned), on_host(matrix, pinned)
        pivots = torch.zeros(side, dtype=torch.int32)

        def run() -> None:
            for target, result in zip((factors, pivots), torch.linalg.lu_factor(upload(a))):
                target.copy_(result)

        measure_gpu(
            f"{memory} tensors", run, lambda: is_right(factors, pivots), prepare=lambda: factors[-1].fill_(torch.nan)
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


def measure_work(case: dict, work: Work) -> None:
    """Each call makes its result, which PyTorch takes from its cache of memory."""
    call, is_right = work
    last = {}
    measure_gpu(case["name"], lambda: last.update(result=call()), lambda: is_right(last.pop("result")), case["calls"])


def arrays(cases: list[dict]) -> None:
    for case in cases:
        measure_work(case, array_call(case))


def link(size: int) -> None:
    resident = uniform(size // 4 // TRANSFER_BUFFERS)
    source = on_host(resident, pinned=True)
    measure_copies("the same bytes from pinned memory", [source] * TRANSFER_BUFFERS, [resident] * TRANSFER_BUFFERS)


WORK = {
    "arrays": arrays,
    "transformer": lambda size: measure_work(size, transformer_block(size)),
    "link": link,
    "product": product,
    "resident-product": resident_product,
    "shapes": shapes,
    "cholesky": cholesky,
    "lu": lu,
    "tiny-tasks": tiny_tasks,
    "reductions": reductions,
    "upload-and-download": upload_and_download,
}
WORK[sys.argv[1]](json.loads(sys.argv[2]))
