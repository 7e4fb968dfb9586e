"""Empty tasks on two Dask workers of one thread each, on loopback. Arguments: tasks, repeats."""

import sys

from timing import emit, measure, require


def step(count: int) -> int:
    return count + 1


def main() -> None:
    distributed = require("distributed")
    emit(version=distributed.__version__)
    tasks = int(sys.argv[1])
    # Without a host, Dask looks for its own address through a public one.
    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        with distributed.Client(cluster) as client:
            runs = iter(range(sys.maxsize))
            results = []

            # A whole graph in one call is Dask's quickest way. New keys keep it from reusing a run's results.
            def independent() -> None:
                name = f"independent{next(runs)}"
                graph = {(name, at): (step, 0) for at in range(tasks)}
                results.append(sum(client.get(graph, list(graph))))

            def chained() -> None:
                name = f"chained{next(runs)}"
                graph = {(name, at): (step, (name, at - 1) if at else 0) for at in range(tasks)}
                results.append(client.get(graph, (name, tasks - 1)))

            for run in (independent, chained):
                measure(f"Dask, {run.__name__}", run, lambda: results[-1] == tasks)


if __name__ == "__main__":
    main()
