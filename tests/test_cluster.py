"""The manual's recipe for a data set that is larger than its workers' memory.

The test is small. Run this file to try the recipe on 3 GB with two workers of 0.7 GB.
"""

import re
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

PAGE = Path(__file__).parent.parent / "docs" / "scale.md"
CLASSES = np.array(list("abc"))


def check_recipe(folder, files, rows, columns, share, memory_limit="auto"):
    """Returns the seconds that labelling took."""
    recipe = {"__name__": "recipe"}
    exec(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1], recipe)
    rng, source, target = np.random.default_rng(0), folder / "in", folder / "out"
    source.mkdir()
    truth = rng.integers(3, size=(files, rows))
    for number, classes in enumerate(truth):
        points = 6 * np.eye(3, columns)[classes] + rng.normal(size=(rows, columns))
        part = pd.DataFrame(points).add_prefix("x")
        part["kind"] = pd.Series(CLASSES[classes[:1]], dtype="string")
        part.set_index(part.index + rows * number).to_parquet(source / f"{number:03}.parquet")

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, memory_limit=memory_limit, **options) as cluster,
        Client(cluster) as client,
    ):
        model, stopped = recipe["fit_on_a_sample"](source, "kind", share), []

        def stop_a_worker_midway():
            deadline = time.monotonic() + 100
            while not list(target.glob("*.parquet")) and time.monotonic() < deadline:
                time.sleep(0.002)
            nanny = cluster.workers[0]
            stopped.extend([nanny.worker_address, len(list(target.glob("*.parquet")))])
            nanny.process.process._process.kill()

        stopper, start = threading.Thread(target=stop_a_worker_midway), time.perf_counter()
        stopper.start()
        recipe["label_everything"](source, target, model, "kind")
        taken = time.perf_counter() - start
        stopper.join()
        assert stopped[0] not in client.nthreads()
        assert stopped[1] < files
    found = pd.read_parquet(target, columns=["kind"]).sort_index()["kind"]
    parts = map(pd.read_parquet, sorted(source.iterdir()))
    serial = pd.concat(recipe["fill_in"](part, model, "kind")["kind"] for part in parts)
    assert found.tolist() == serial.tolist()
    assert np.mean(found == CLASSES[truth.ravel()]) > 0.99
    return taken


@pytest.mark.filterwarnings("ignore")
def test_the_dask_recipe_gives_the_serial_result_after_a_worker_is_stopped(tmp_path):
    check_recipe(tmp_path, 60, 2000, 6, 0.01)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        seconds = check_recipe(Path(scratch), 200, 40_000, 47, 0.001, "700MB")
    print(f"8,000,000 rows labelled in {seconds:.0f} s, as they are serially")
