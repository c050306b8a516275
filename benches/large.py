"""Streams and Dask: their cost on data in memory, and their memory on 8 GB."""

import subprocess
import sys
import time
import warnings
from functools import partial

import dask.array as da
import numpy as np
from timing import best_time, peak_memory, standard_data

import suffice

CHUNK = 100_000


def stream(name, chunks):
    model = getattr(suffice, name)(1)
    for X, y in chunks:
        model.partial_fit(X, y)
    return model.components_


def in_memory():
    X, y = standard_data(1_000_000, 50)
    lazy = da.from_array(X, chunks=(CHUNK, -1)), da.from_array(y, chunks=CHUNK)
    chunks = [
        (X[start : start + CHUNK], y[start : start + CHUNK]) for start in range(0, len(y), CHUNK)
    ]
    print(
        f"\n{'1,000,000 x 50, 10 chunks':<30}{'fit, ms':>10}{'Dask / fit':>12}{'stream / fit':>14}"
    )
    for name in ("SIR", "PFC", "NLPFC", "DR", "PHD"):
        for model in (getattr(suffice, name)(*d) for d in ([1], [])):
            direct, through_dask = (
                best_time(partial(model.fit, *data), runs=5) for data in ((X, y), lazy)
            )
            line = f"{model!s:<30}{1e3 * direct:>10.0f}{through_dask / direct:>12.2f}"
            if name != "NLPFC" and model.n_components == 1:
                line += f"{best_time(partial(stream, name, chunks), runs=3) / direct:>14.2f}"
            print(line)


def eight_gigabytes(how, name):
    """Each chunk is made when it is read, by changing the signs of columns of standard data."""
    base, response = standard_data(CHUNK, 50)

    def rows(index):
        signs = np.r_[1, np.random.default_rng(index).choice([-1, 1], 49)]
        return base * signs

    start = time.perf_counter()
    if how == "stream":
        direction = stream(name, ((rows(index), response) for index in range(200)))[0]
    else:
        X = da.map_blocks(
            lambda block_id: rows(block_id[0]), chunks=((CHUNK,) * 200, (50,)), meta=base[:0]
        )
        direction = getattr(suffice, name)().fit(X, np.tile(response, 200)).components_[0]
    seconds, angle = time.perf_counter() - start, suffice.subspace_angle(direction, np.eye(50)[0])
    print(f"{name + ', ' + how:<30}{seconds:>10.1f}{peak_memory() / 1e9:>12.2f}{angle:>14.2f}")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "no evidence")
    if sys.argv[1:]:
        eight_gigabytes(*sys.argv[1:])
    else:
        in_memory()
        print(
            f"\n20,000,000 x 50, 8 GB\n{'':<30}{'seconds':>10}{'peak GB':>12}{'degrees off':>14}",
            flush=True,
        )
        for case in (["stream", "SIR"], ["Dask", "SIR"], ["Dask", "NLPFC"]):
            subprocess.run([sys.executable, __file__, *case], check=True)
