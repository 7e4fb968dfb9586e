"""PyTorch's counterparts of the standard kernels. Each function gives a call, and a check of what that call returns."""

from typing import Callable

from timing import require

torch = require("torch")
functional = torch.nn.functional
Tensor = torch.Tensor
Work = tuple[Callable[[], Tensor], Callable[[Tensor], bool]]


def uniform(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.rand(shape, dtype=dtype, device="cuda") * 2 - 1


def against_f64(compute: Callable[..., Tensor], *inputs: Tensor) -> Work:
    """The check is against the same call in f64."""
    wide = (each.to(torch.complex128 if each.is_complex() else torch.float64) for each in inputs)
    exact = compute(*wide)
    slack = 1e-4 * exact.abs().max().item() if exact.is_floating_point() or exact.is_complex() else 0
    return lambda: compute(*inputs), lambda result: (result - exact).abs().max().item() <= slack


def convolve(case: dict, x: Tensor, weights: Tensor) -> Work:
    conv = [functional.conv1d, functional.conv2d, functional.conv3d][x.dim() - 1]
    padding = [k // 2 for k in weights.shape]
    corner = x[tuple(slice(0, half + 1) for half in padding)].double()
    exact = (corner * weights[tuple(slice(half, half + n) for half, n in zip(padding, corner.shape))]).sum().item()
    return (
        lambda: conv(x[None, None], weights[None, None], padding=padding),
        lambda result: abs(result.view(-1)[0].item() - exact) < 1e-4,
    )


def sparse(case: dict, _: Tensor, x: Tensor) -> Work:
    rows, mean = case["rows"], case["mean"]
    lengths = torch.full((rows,), mean, device="cuda")
    if case["kind"] == "skewed":
        lengths = (mean / 3 * (1 - torch.rand(rows, device="cuda")) ** (-2 / 3)).round().clamp_max(rows).long()
    bounds = functional.pad(lengths.cumsum(0), (1, 0))
    entries = torch.arange(bounds[-1].item(), device="cuda")
    indices = (entries // mean + torch.randint_like(entries, case["band"])) % rows
    data = uniform(len(entries))
    matrix = torch.sparse_csr_tensor(bounds.int(), indices.int(), data, (rows, rows), check_invariants=False)
    exact = data[bounds[-2] :].double() @ x[indices[bounds[-2] :]].double()
    return lambda: matrix @ x, lambda result: (result[-1] - exact).abs().max().item() < 1e-3


MAPS = {"add": torch.add, "exp": torch.exp, "gelu": lambda x: functional.gelu(x, approximate="tanh")}
REDUCTIONS = {"sum": torch.sum, "mean": torch.mean, "max": torch.amax, "argmax": torch.argmax}
COMPUTATIONS = {
    "array.map": lambda case, *inputs: MAPS[case["op"]](*inputs),
    "array.reduce": lambda case, x: REDUCTIONS[case["op"]](x, case["axis"]),
    "array.transpose": lambda case, x: x.permute(case["axes"]).contiguous(),
    "array.softmax": lambda case, x: x.softmax(-1),
    "array.layerNorm": lambda case, x, scale, bias: functional.layer_norm(x, scale.shape, scale, bias),
    "array.scan": lambda case, x: x.cumsum(case.get("axis", -1)),
    "array.sort": lambda case, x: x.sort(stable=True, dim=-1).values,
    "array.topk": lambda case, x: x.topk(case["shape"][-1]).values,
    "signal.fft": lambda case, x: torch.fft.fftn(torch.view_as_complex(x), dim=case["axes"]),
}


def array_call(case: dict) -> Work:
    inputs = [uniform(*shape) for shape in case["inputs"].values()]
    special = {"signal.convolve": convolve, "sparse.matmul": sparse}.get(case["kernel"])
    if special:
        return special(case, *inputs)
    return against_f64(lambda *given: COMPUTATIONS[case["kernel"]](case, *given), *inputs)


def transformer_block(size: dict) -> Work:
    """It has one product for the queries, keys and values, and PyTorch's fused attention."""
    tokens, width, heads = size["tokens"], size["width"], size["heads"]
    shapes = [(width,), (3 * width, width), (width, width), (width,), (4 * width, width), (width, 4 * width)]
    layers = [(uniform(*shape) / (shape[1] ** 0.5 if shape[1:] else 1), uniform(shape[0])) for shape in shapes]

    def block(x: Tensor, *given: Tensor) -> Tensor:
        norm1, qkv, output, norm2, up, down = zip(given[::2], given[1::2])
        joined = functional.linear(functional.layer_norm(x, (width,), *norm1), *qkv)
        mixed = functional.scaled_dot_product_attention(*joined.view(1, tokens, 3, heads, -1).permute(2, 0, 3, 1, 4))
        middle = x + functional.linear(mixed.transpose(1, 2).reshape(tokens, width), *output)
        hidden = functional.linear(functional.layer_norm(middle, (width,), *norm2), *up)
        return middle + functional.linear(functional.gelu(hidden, approximate="tanh"), *down)

    return against_f64(block, uniform(tokens, width), *(part for layer in layers for part in layer))
