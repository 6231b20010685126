# ruff: noqa: F811
import socket

import psutil
import pytest
from study.batches import copy_scans, files_in, model, scans  # noqa: F401

from diffusion_priors import InputError
from diffusion_priors.study.batch import segment_batch

distributed = pytest.importorskip("distributed")


def local_cluster(workers, folder):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        local_directory=folder,
    )


def test_a_cluster_that_loses_a_worker_gives_the_same_files(model, cohort_2d, tmp_path):
    folder = copy_scans(cohort_2d, tmp_path / "scans", map(str, range(12)))
    segment_batch(model, folder, tmp_path / "here")
    killed = []
    with local_cluster(2, tmp_path) as cluster:

        def kill_a_busy_worker(done, step):
            busy = [w.name for w in list(cluster.scheduler.workers.values()) if w.processing]
            if done > 0.1 and busy and not killed:
                killed.append(cluster.workers[busy[0]].pid)
                psutil.Process(killed[0]).kill()

        address = cluster.scheduler_address
        segment_batch(
            model, folder, tmp_path / "out", scheduler=address, progress=kill_a_busy_worker
        )
    assert killed
    assert files_in(tmp_path / "out") == files_in(tmp_path / "here")


def test_a_lost_scheduler_ends_the_batch_with_a_message(model, scans, tmp_path):
    with local_cluster(0, tmp_path) as cluster:
        ticks = []

        def close_soon(done, step):
            ticks.append(step)
            if ticks.count("0 of 3 cases done") == 5:
                cluster.close()

        address = cluster.scheduler_address
        with pytest.raises(InputError, match="has gone"):
            segment_batch(model, scans, tmp_path / "out", scheduler=address, progress=close_soon)


def test_an_address_without_a_scheduler_is_refused(model, scans, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            segment_batch(model, scans, tmp_path / "out", scheduler=address)
