"""The manual's recipe for a data set that is larger than its workers' memory."""

import re
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

PAGE = Path(__file__).parent.parent / "docs" / "scale.md"


@pytest.mark.filterwarnings("ignore")
def test_the_dask_recipe_gives_the_serial_result_after_a_worker_is_stopped(tmp_path):
    recipe = {"__name__": "recipe"}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], recipe)
    rng, source, target = np.random.default_rng(0), tmp_path / "in", tmp_path / "out"
    source.mkdir()
    truth = rng.integers(3, size=(60, 2000))
    for number, classes in enumerate(truth):
        part = pd.DataFrame(5 * np.eye(3, 6)[classes] + rng.normal(size=(2000, 6))).add_prefix("x")
        part["kind"] = pd.Series(np.array(list("abc"))[classes[:1]], dtype="string")
        part.set_index(part.index + 2000 * number).to_parquet(source / f"{number:02}.parquet")

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        model, stopped = recipe["fit_on_a_sample"](source, "kind", 0.01), []

        def stop_a_worker_midway():
            deadline = time.monotonic() + 100
            while not list(target.glob("*.parquet")) and time.monotonic() < deadline:
                time.sleep(0.002)
            nanny = cluster.workers[0]
            stopped.extend([nanny.worker_address, len(list(target.glob("*.parquet")))])
            nanny.process.process._process.kill()

        stopper = threading.Thread(target=stop_a_worker_midway)
        stopper.start()
        recipe["label_everything"](source, target, model, "kind")
        stopper.join()
        assert stopped[0] not in client.nthreads()
        assert stopped[1] < len(truth)
    found = pd.read_parquet(target).sort_index()["kind"]
    assert (
        found.tolist() == recipe["fill_in"](pd.read_parquet(source), model, "kind")["kind"].tolist()
    )
    assert np.mean(found == np.array(list("abc"))[truth.ravel()]) > 0.99
