"""How a fit's time, passes and traffic grow with the rows: `python benchmarks/growth.py stream` or `dask`.

Traffic is every byte that crosses the loopback interface, so nothing else should be using it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import sorted_tables

import fastconvex as fc

MODELS = fc.LogisticRegression, fc.LinearSVC, fc.LinearSVM


def measured(model, data, counters):
    """The quickest of three fits: its seconds, and how much it raised each counter."""
    trials = []
    for _ in range(3):
        before = [time.perf_counter(), *counters()]
        model.fit(*data)
        trials.append(
            [new - old for new, old in zip([time.perf_counter(), *counters()], before, strict=True)]
        )
    return min(trials)


def on_streams(options):
    print(f"{'model':20}{'rows':>12}{'seconds':>9}{'passes':>8}")
    for rows in options.rows:
        with tempfile.TemporaryDirectory() as folder:
            sorted_tables.write(path := Path(folder, "rows.npy"), rows)
            data = fc.stream(path)
        for model in MODELS:
            seconds, passes = measured(model(), [data], lambda: [data.passes])  # noqa: B023 (used at once)
            print(f"{model.__name__:20}{rows:12,}{seconds:9.2f}{passes:8}", flush=True)


def on_dask(options):
    import local_cluster
    import psutil
    from distributed import SchedulerPlugin

    class Rounds(SchedulerPlugin):
        count = 0

        def update_graph(self, *_, **__):
            self.count += 1

    def counters():
        return rounds_so_far.count, psutil.net_io_counters(pernic=True)["lo"].bytes_sent

    print(f"{'model':20}{'rows':>12}{'blocks':>8}{'seconds':>9}{'rounds':>8}{'MB sent':>9}")
    with local_cluster.running(options.workers) as client:
        client.cluster.scheduler.add_plugin(rounds_so_far := Rounds())
        for rows in options.rows:
            X, y = local_cluster.table(rows, options.block_rows)
            for model in MODELS:
                seconds, rounds, sent = measured(model(), [X, y], counters)
                print(
                    f"{model.__name__:20}{rows:12,}{X.npartitions:8}{seconds:9.2f}{rounds:8}{sent / 1e6:9.1f}"
                )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", choices=["stream", "dask"])
    parser.add_argument("--rows", type=int, nargs="+", default=[400_000, 4_000_000])
    parser.add_argument("--block-rows", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    (on_dask if options.source == "dask" else on_streams)(options)
