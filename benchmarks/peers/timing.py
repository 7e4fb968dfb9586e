"""What the Python peers share: one JSON line for each figure, as src/peers/external.ts reads them."""

import importlib
import json
import os
import sys
import time
from types import ModuleType
from typing import Callable, NoReturn


def emit(**line: object) -> None:
    print(json.dumps(line), flush=True)


def absent(reason: str) -> NoReturn:
    emit(absent=reason)
    sys.exit(0)


def require(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        absent(str(error))


def is_wanted(name: str) -> bool:
    wanted = json.loads(os.environ.get("WANTED_FIGURES", "null"))
    return wanted is None or name in wanted


def measure(
    name: str,
    run: Callable[[], object],
    is_right: Callable[[], bool],
    calls: int = 1,
    prepare: Callable[[], object] = lambda: None,
) -> None:
    """Times a cold run and the warm runs that the last argument asks for. `run` does the work `calls` times."""
    if not is_wanted(name):
        return
    times = []
    for _ in range(int(sys.argv[-1]) + 1):
        prepare()
        start = time.perf_counter()
        run()
        times.append((time.perf_counter() - start) * 1000 / calls)
        if not is_right():
            sys.exit(f"wrong result: {name}")
    emit(name=name, ms=times)
