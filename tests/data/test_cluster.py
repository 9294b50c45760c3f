"""Fits on a real cluster: two worker processes, which talk to the scheduler over loopback."""

import gc
import os
import signal
import time
import traceback

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import samples
from distributed import Client, LocalCluster, SchedulerPlugin, wait
from in_blocks import as_dask, assert_proved, by_class, sorted_table, tight_optimum
from numpy.testing import assert_array_equal

import fastconvex as fc

every_estimator = pytest.mark.parametrize("estimator", samples.ESTIMATORS)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        dask.config.set({"distributed.scheduler.work-stealing": False}),  # it may move blocks to idle workers
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page, which stays on
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def tall(client):
    """96 MB, made on the workers."""
    random = da.random.default_rng(0)
    X = (random.standard_normal((600_000, 20), chunks=(75_000, 20)) + 3) * np.logspace(-1, 2, 20)
    y = 20 * X[:, 0] + random.logistic(size=600_000, chunks=75_000) > 6
    wait(arrays := client.persist([X, y]))
    return arrays


class Watcher(SchedulerPlugin):
    """Counts rounds, and kills the first worker to be given a task in the fatal one."""

    def __init__(self, client, fatal_round=None):
        self.scheduler, self.pids = client.cluster.scheduler, client.run(os.getpid)
        self.rounds, self.fatal_round, self.killed = 0, fatal_round, None
        self.scheduler.add_plugin(self)

    def update_graph(self, *_, **__):
        self.rounds += 1

    def transition(self, key, start, finish, *_, **__):
        if finish == "processing" and self.rounds == self.fatal_round and not self.killed:
            self.killed = self.scheduler.tasks[key].processing_on.address
            os.kill(self.pids[self.killed], getattr(signal, "SIGKILL", signal.SIGTERM))


def bytes_sent(client):
    """By all workers, to each other and to the client."""
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


@every_estimator
@pytest.mark.parametrize(("classes", "sparse"), [(2, True), (3, False)])
def test_the_optimum_is_that_in_memory(client, small_sample, estimator, classes, sparse):
    X, y = sorted_table(classes=classes, sparse=sparse)
    model = estimator().fit(*(data := as_dask(X, y, 200)))
    assert_proved(model, X, y, tight_optimum(model, X, y))
    assert_array_equal(model.predict(data[0]).compute(), model.predict(X))


def test_a_frame_from_csv_files(client, small_sample, tmp_path):
    X, y = sorted_table()
    frame = pd.DataFrame(X := X.round(4), columns=list("abcde")).assign(label=np.array(["no", "yes"])[y])
    frame.to_csv(tmp_path / "rows.csv", index=False)
    lazy = dd.read_csv(tmp_path / "rows.csv", blocksize=8000)
    model = fc.LogisticRegression().fit(lazy.drop(columns="label"), lazy.label)
    assert_array_equal(model.classes_, ["no", "yes"])
    assert_proved(model, X, y, tight_optimum(fc.LogisticRegression(), X, y))


@every_estimator
def test_the_rows_stay_on_the_workers_for_a_few_rounds(client, tall, estimator):
    watcher, before = Watcher(client), bytes_sent(client)
    assert estimator().fit(*tall).converged_
    assert 0 < bytes_sent(client) - before < tall[0].nbytes / 6
    assert watcher.rounds <= 12


@pytest.mark.parametrize("method", ["p2p", "disk"])
def test_a_shuffled_frame_keeps_its_rows_matched(client, small_sample, method):
    X, y = sorted_table()
    table = pd.DataFrame(X, columns=(columns := list("abcde"))).assign(y=y, key=np.arange(600) % 17)
    frame = dd.from_pandas(table, 4).shuffle("key", shuffle_method=method)
    model = fc.LinearSVM().fit(frame[columns], frame.y)
    assert_proved(model, X, y, tight_optimum(model, X, y))
    predicted, actual = dask.compute(model.predict(frame[columns]), frame.y)
    assert np.sum(predicted.to_numpy() == actual.to_numpy()) == round(600 * model.score(table[columns], y))


def test_a_client_that_is_only_the_configured_scheduler(client, small_sample, monkeypatch):
    X, y = sorted_table()
    watcher = Watcher(client)
    monkeypatch.setattr("distributed.client._global_clients", {})
    with Client(client.cluster, set_as_default=False) as other, dask.config.set(scheduler=other):
        model = fc.LinearSVC().fit(*(data := as_dask(X, y)))
        assert model.score(*data) == model.score(X, y)
    assert watcher.rounds > 3
    assert_proved(model, X, y, tight_optimum(model, X, y))


def test_a_worker_error_reaches_the_user_and_frees_the_workers(client):
    X, y = sorted_table()
    X[543, 2] = np.nan
    held = set(client.cluster.scheduler.tasks)
    with pytest.raises(ValueError, match="NaN at row 543, column 2") as caught:
        fc.LogisticRegression().fit(*as_dask(X, y))
    traceback.clear_frames(caught.tb)  # pytest keeps them
    gc.collect()
    for _ in range(1200):
        if not (left := set(client.cluster.scheduler.tasks) - held):
            break
        time.sleep(0.05)
    assert not left


def test_a_worker_killed_while_wide_rows_are_copied_changes_nothing(client, monkeypatch):
    monkeypatch.setattr("fastconvex.problem.block_set.MOST_BYTES", 2**18)
    X, y = by_class(*samples.text())
    watcher = Watcher(client)
    undisturbed = fc.LinearSVM().fit(*as_dask(X, y, 400))
    assert undisturbed.solvers_ == ("block minimisation",)
    assert watcher.rounds <= 5
    watcher = Watcher(client, fatal_round=watcher.rounds)
    model = fc.LinearSVM().fit(*as_dask(X, y, 400))
    assert watcher.killed not in [None, *client.cluster.scheduler.workers]
    assert_array_equal(model.coef_, undisturbed.coef_)
    client.wait_for_workers(2)


def test_a_worker_killed_in_mid_fit_changes_nothing(client, tall):
    undisturbed = fc.LinearSVC().fit(*tall)
    watcher = Watcher(client, fatal_round=5)
    model = fc.LinearSVC().fit(*tall)
    assert watcher.killed in watcher.pids
    assert watcher.killed not in client.cluster.scheduler.workers
    assert model.converged_
    assert_array_equal(model.coef_, undisturbed.coef_)
    client.wait_for_workers(2)
