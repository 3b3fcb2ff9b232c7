"""Running the simulator: on threads and executors, stopping it, and input that it refuses."""

import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import shardwell as sw

SPREAD = {
    "code": "lrc:4+2,groups=2",
    "failure": "weibull:1e6,1.2",
    "repair": "exp:5",
    "bandwidth_bytes_per_second": "10GB/s",
    "sector_errors_per_year": 1e-5,
    "years": 0.2,
    "domains": [sw.Domains("host", [[0, 3], [1, 2]], "afr:0.1%")],
    "seed": 5,
    "precision": 0.001,
    "max_missions": 9000,
}


def test_the_result_depends_on_the_seed_and_not_on_who_does_the_work():
    alone = sw.simulate(**SPREAD, threads=1)
    assert sw.simulate(**SPREAD, threads=5) == alone
    seen = []
    with ThreadPoolExecutor(3) as pool:
        assert sw.simulate(**SPREAD, executor=pool, progress=lambda *at: seen.append(at)) == alone
    assert seen[-1] == (35, 35)
    assert sw.simulate(**{**SPREAD, "seed": 6}).loss_probability != alone.loss_probability


@pytest.mark.full
def test_processes_and_a_dask_cluster_give_the_same_result():
    from distributed import Client, LocalCluster

    alone = sw.simulate(**SPREAD, threads=1)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert sw.simulate(**SPREAD, executor=pool) == alone
    # Without a dashboard the scheduler still serves HTTP, on every interface unless it is told.
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs=quiet,
        ) as cluster,
        Client(cluster) as client,
    ):
        assert sw.simulate(**SPREAD, executor=client.get_executor()) == alone


def test_an_observer_that_raises_stops_a_long_run():
    def stop(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sw.simulate("rs:10+10", failure="afr:1%", repair="exp:9", precision=1e-4, progress=stop)


@pytest.mark.full
def test_a_mission_too_long_to_simulate_is_refused():
    with pytest.raises(sw.InvalidArgument, match="too large to simulate"):
        sw.simulate("rs:20+10", failure="afr:1%", repair="exp:9", years=1e9, threads=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"failure": "gauss:3"}, "write .* exp:MEAN"),
        ({"failure": "exp:0"}, "mean, in hours, must be from"),
        ({"failure": "exp:nan"}, "is not a duration"),
        ({"failure": "exp:1,000"}, "write .* exp:MEAN"),
        ({"failure": "weibull:100,0"}, "the shape"),
        ({"failure": "weibull:100"}, "write .* exp:MEAN"),
        ({"failure": "afr:1.5"}, "1.5%"),
        ({"failure": "fixed:100"}, "fixed time"),
        ({"failure": 1000}, "must be a distribution"),
        ({"failure": ["exp:9"] * 2}, "one a disk, not 2"),
        ({"repair": "exp:3 parsecs"}, "3parsecs"),
        ({"repair": "7"}, "a mean time such as 7d"),
        ({"repair": None}, "give a repair time"),
        ({"years": 0}, "the years"),
        ({"years": math.inf}, "the years"),
        ({"bandwidth_bytes_per_second": 0}, "more than zero"),
        ({"capacity_bytes": "big"}, "capacity: 'big' is not a size"),
        ({"seed": -1}, "seed"),
        ({"precision": 0}, "precision"),
        ({"max_missions": 5}, "missions must be from 1024"),
        ({"executor": 4}, "Executor"),
        ({"domains": sw.Domains("host", 7, "exp:9")}, "hosts must be from 1 to 6"),
        ({"domains": sw.Domains("host", [[6]], "exp:9")}, "no block 6"),
        ({"domains": sw.Domains("host", [[]], "exp:9")}, "holds no block"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(sw.InvalidArgument, match=message):
        sw.simulate("rs:4+2", **{"failure": "exp:1e5", "repair": "exp:9", **change})
