"""Dask arrays and data frames: scheduling Rust's passes on their partitions, and lazy results.

Dask is imported only once one of its collections has been passed.
"""

import os
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from suffice import _core
from suffice._matrix import Array, Matrix, as_matrix, is_dask
from suffice._run import running, threads_limited

FAN_IN = 16
ROWS_PER_WORKER = 2**21
"""How many rows' y and weights are in flight at once for each thread of the scheduler."""


def schema(X: Any) -> Any:
    """X, or if it is from Dask something with its columns and no rows."""
    if not is_dask(X):
        return X
    if X.ndim != 2 or np.isnan(X.shape[1]):
        raise ValueError(
            f"X must be 2-dimensional, with a known number of columns, but has {X.ndim} "
            "dimension(s). For an array, X.compute_chunk_sizes() finds its shape"
        )
    return X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]), X.dtype)


def _partitions(X: Any) -> tuple[list[Any], list[Any]]:
    """Delayed runs of whole rows, and their heights, which may be NaN."""
    if hasattr(X, "columns"):
        return X.to_delayed(), [np.nan] * X.npartitions
    whole = X if X.numblocks[1] == 1 else X.rechunk({1: -1})
    return list(whole.to_delayed()[:, 0]), list(whole.chunks[0])


def _identify(block: Any) -> tuple[int, int]:
    """The height of a partition, and a checksum of the order of its rows."""
    x = as_matrix(block, "X")
    columns = [x.column(j) for j in {0, x.width - 1}]
    return len(block), zlib.crc32(np.concatenate(columns, dtype=np.float64).tobytes())


def _unsteady() -> ValueError:
    return ValueError(
        "the order of the rows of X can differ each time that it is computed, as after a shuffle "
        "or a merge, so they cannot be matched with y. Call persist() on the frame that holds both"
    )


def _rows_of(block: Any, names: list[str]) -> Matrix:
    x = as_matrix(block, "X")
    if x.names != names:
        raise ValueError(f"a partition of X has columns {x.names}, but X declares {names}")
    return x


def _serve(
    block: Any, names: list[str], identity: tuple[int, int | None], request: bytes, threads: int
) -> bytes:
    if identity[1] is not None and _identify(block) != identity:
        raise _unsteady()
    with running("", threads, False) as run:
        return _core.serve(request, _rows_of(block, names), run)


def _merge(*replies: bytes) -> bytes:
    return _core.merge_replies(replies)


class Partitions:
    """The rows of X for Rust, which calls `run` for each pass."""

    def __init__(
        self,
        X: Any,
        blocks: list[Any],
        identities: Sequence[tuple[int, int | None]],
        n_threads: int | None,
    ) -> None:
        import dask.base
        from dask.system import CPU_COUNT

        self._blocks, self._identities = blocks, identities
        self.heights = [height for height, _ in identities]
        self._names = as_matrix(schema(X), "X").names
        dtypes = list(X.dtypes) if hasattr(X, "columns") else [X.dtype] * X.shape[1]
        self.single_precision = [
            str(dtype).lower().startswith(("float32", "float16")) for dtype in dtypes
        ]
        self._scheduler = dask.base.get_scheduler(collections=[X])
        client = getattr(self._scheduler, "__self__", None)
        cores = n_threads or min(
            CPU_COUNT, int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or CPU_COUNT)
        )
        # Each task has one core, unless there are too few to occupy this machine.
        self._threads = 1 if client else max(1, cores // len(blocks))
        self._options = {"num_workers": cores} if n_threads and not client else {}
        self.rows_per_call = ROWS_PER_WORKER * max(
            1, sum(client.nthreads().values()) if client else cores
        )

    def run(self, requests: list[tuple[int, bytes]]) -> bytes:
        import dask

        serve, merge = dask.delayed(_serve, pure=False), dask.delayed(_merge, pure=False)
        replies = [
            serve(self._blocks[index], self._names, self._identities[index], request, self._threads)
            for index, request in requests
        ]
        while len(replies) > 1:
            replies = [merge(*replies[i : i + FAN_IN]) for i in range(0, len(replies), FAN_IN)]
        # The requests hold y, and must be in the graph to outlive a worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            reply: bytes = replies[0].compute(scheduler=self._scheduler, **self._options)
        return reply


def gather(X: Any, y: Any, sample_weight: Any, n_threads: int | None) -> tuple[Matrix, Any, Any]:
    """X as partitions, and y and the weights in memory."""
    import dask

    names = as_matrix(schema(X), "X").names
    y, sample_weight = (
        values.compute() if is_dask(values) else values for values in (y, sample_weight)
    )
    blocks, heights = _partitions(X)
    steps = {dask.utils.key_split(key) for key in blocks[0].dask}
    if any("shuffle" in step or "hash-join" in step for step in steps):
        raise _unsteady()
    identities = dask.compute(
        *(
            dask.delayed(_identify)(block) if np.isnan(height) else (height, None)
            for block, height in zip(blocks, heights, strict=True)
        )
    )
    return Matrix(Partitions(X, blocks, identities, n_threads), names), y, sample_weight


def _apply(
    function: Callable[[Matrix], Array], block: Any, names: list[str], index: int, empty: Array
) -> Array:
    if len(block) == 0:
        return empty
    try:
        with threads_limited(1):
            return function(_rows_of(block, names)).astype(empty.dtype, copy=False)
    except ValueError as error:
        raise ValueError(f"in partition {index}: {error}") from None


def map_rows(X: Any, function: Callable[[Matrix], Array], empty: Array) -> Any:
    """A lazy array of `function` of each partition. `empty` is its result for no rows."""
    import dask
    import dask.array as da

    apply, shared = (
        dask.delayed(_apply, pure=False),
        dask.delayed(function, pure=False, traverse=False),
    )
    names = as_matrix(schema(X), "X").names
    parts = [
        da.from_delayed(
            apply(shared, block, names, index, empty), (height, *empty.shape[1:]), meta=empty
        )
        for index, (block, height) in enumerate(zip(*_partitions(X), strict=True))
    ]
    return da.concatenate(parts)
