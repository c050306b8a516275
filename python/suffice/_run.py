"""Threads, instruction set and progress for one call into Rust."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from suffice._arguments import thread_count

_most_threads: ContextVar[int | None] = ContextVar("most_threads", default=None)


class Run(NamedTuple):
    threads: int | None
    simd: str | None
    on_progress: Callable[[str, int, int, int], None] | None


@contextmanager
def threads_limited(count: int) -> Iterator[None]:
    """For a task of a scheduler, which has its own share of the cores and its own progress."""
    token = _most_threads.set(count)
    try:
        yield
    finally:
        _most_threads.reset(token)


@contextmanager
def running(title: str, n_threads: object, verbose: object) -> Iterator[Run]:
    threads = thread_count(n_threads)
    if _most_threads.get():
        threads, verbose = _most_threads.get(), False
    simd = os.environ.get("SUFFICE_SIMD") or None
    if not verbose:
        yield Run(threads, simd, None)
        return
    try:
        from tqdm import tqdm
    except ImportError as error:
        raise ImportError("verbose=True needs the tqdm package: pip install tqdm") from error

    with tqdm(desc=title, total=1, bar_format="{desc}: {bar} {elapsed}{postfix}") as bar:

        def show(stage: str, iteration: int, done: int, total: int) -> None:
            bar.n, bar.total = done, total
            bar.set_postfix_str(f"{stage}, iteration {iteration}" if iteration else stage)

        yield Run(threads, simd, show)
        show("done", 0, 1, 1)
