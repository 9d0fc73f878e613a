import os

import joblib
import psutil
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

from fewer import InputError, Selector

X, y = make_classification(200, 6, random_state=0)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def fit(engine, **options):
    return Selector(
        DecisionTreeClassifier(),
        ["elimination", "exhaustive"],
        scoring="accuracy",
        size="best",
        engine=engine,
        random_state=0,
        **options,
    ).fit(X, y)


def residents(client):
    return client.run(lambda dask_worker: [name for name in dask_worker.plugins if name.startswith("fewer")])


@pytest.mark.parametrize("engine", ["sklearn", "auto"])
def test_a_cluster_gives_the_local_result_and_holds_the_data_once(client, engine):
    held, done_before = [], client.run(lambda dask_worker: dask_worker.state.executed_count)
    with joblib.parallel_config(backend="dask"):
        remote = fit(engine, callbacks=[lambda _: held.append(residents(client))])
    local = fit(engine)
    assert remote.history_["mean_test_score"].tolist() == local.history_["mean_test_score"].tolist()
    assert (remote.support_ == local.support_).all()
    assert len({name for now in held for names in now.values() for name in names}) == 1
    assert not any(residents(client).values())
    done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(done[worker] > done_before[worker] for worker in done)


def test_a_worker_that_is_killed_mid_run_changes_nothing(client):
    victims = [min(client.run(os.getpid).values())]

    def kill(progress):
        if progress.stage == "exhaustive" and victims:
            psutil.Process(victims.pop()).kill()

    with joblib.parallel_config(backend="dask"):
        remote = fit("sklearn", callbacks=[kill])
    assert not victims and remote.history_ == fit("sklearn").history_


def test_a_lost_scheduler_is_explained():
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(**options) as cluster,
        Client(cluster.scheduler_address, timeout=2),
        joblib.parallel_config(backend="dask"),
        pytest.raises(InputError, match="scheduler was lost"),
    ):
        fit("sklearn", callbacks=[lambda _: cluster.close()])
