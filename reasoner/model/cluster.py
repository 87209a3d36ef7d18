"""Independent tasks, run here or on a Dask cluster. Either way the same function gives the same results, in order."""

import logging
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from importlib.metadata import version
from typing import Any, TypeVar

from reasoner.model.errors import ClusterError
from reasoner.model.extras import needs

PATIENCE = 30
"""Seconds to wait for a scheduler, or for one that has no worker to get one."""
THREADS = min(os.cpu_count() or 1, 4)
"""For tasks that run here. Each holds a task's memory."""

Item = TypeVar("Item")
Answer = TypeVar("Answer")
_client: ContextVar[Any] = ContextVar("cluster", default=None)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Within this block, maps, timelines and learning run on the workers of the Dask scheduler at this address."""
    if scheduler is None:
        yield
        return
    with needs("cluster"):
        import dask
        from distributed import Client

    # Dask would warn of the size of the tasks, and log each failure that is then raised.
    log = logging.getLogger("distributed")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            try:
                client = Client(scheduler, timeout=PATIENCE / 3, set_as_default=False)
            except (OSError, ValueError) as error:
                raise ClusterError(f"no Dask scheduler answers at {scheduler}: {error}") from None
            token = _client.set(client)
            try:
                _check_workers(client)
                yield
            finally:
                _client.reset(token)
                client.close()
    finally:
        log.setLevel(level)


def _check_workers(client: Any) -> None:
    _await_worker(client)
    own = version("maritime-reasoner")
    for worker, theirs in client.run(version, "maritime-reasoner", on_error="return").items():
        if theirs != own and not isinstance(theirs, OSError):  # a worker that has just left is no fault
            has = f"version {theirs}" if isinstance(theirs, str) else "none"
            raise ClusterError(f"the worker at {worker} needs maritime-reasoner {own}, but has {has}")


def _await_worker(client: Any) -> None:
    deadline = time.monotonic() + PATIENCE
    while not client.nthreads():
        if time.monotonic() > deadline:
            address = client.scheduler.address
            raise ClusterError(f"the scheduler has had no worker for {PATIENCE} s. Start one: dask worker {address}")
        time.sleep(0.2)


def current_cluster() -> object:
    return _client.get()


def cluster_threads() -> int:
    """How many tasks the cluster runs at once, or 0 if there is none."""
    return max(sum(_client.get().nthreads().values()), 1) if _client.get() else 0


def spread(function: Callable[[Item], Answer], items: Iterable[Item]) -> Iterator[Answer]:
    """`map`, on the cluster or on threads. Only a few answers are waiting at a time, so that memory is bounded."""
    if client := _client.get():
        shared = Held(function)
        futures = (client.submit(_call, shared.remote, pickle.dumps(item), pure=False) for item in items)
        yield from (_result(client, future) for future in _ahead(futures, 2 * cluster_threads()))
        return
    pool = ThreadPoolExecutor(THREADS)
    try:
        yield from (future.result() for future in _ahead((pool.submit(function, item) for item in items), THREADS))
    finally:
        pool.shutdown(cancel_futures=True)


class Held:
    """An object that is sent to the cluster once. The scheduler keeps its bytes, so it outlives any one worker."""

    def __init__(self, item: Callable[..., Any]) -> None:
        self._client = _client.get()
        self.remote = self._client.submit(_Parcel, pickle.dumps(item), pure=False)

    def start(self, *arguments: Any) -> Callable[[], Any]:
        """Call the object on a worker. Returns a function that waits for the answer."""
        future = self._client.submit(_call, self.remote, *map(pickle.dumps, arguments), pure=False)
        return lambda: _result(self._client, future)


class _Parcel:
    """Travels as plain bytes, since Dask's own unpickling makes arrays read-only, and the kernels write to theirs."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self._data,)

    @cached_property
    def item(self) -> Any:
        return pickle.loads(self._data)


def _call(parcel: _Parcel, *arguments: bytes) -> Any:
    return parcel.item(*map(pickle.loads, arguments))


def _ahead(futures: Iterable[Any], count: int) -> Iterator[Any]:
    waiting = deque[Any]()
    for future in futures:
        waiting.append(future)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def _result(client: Any, future: Any) -> Any:
    from distributed import KilledWorker

    try:
        while True:
            try:
                return future.result(timeout=1)
            except TimeoutError:
                _await_worker(client)
    except KilledWorker:
        raise ClusterError("one task has killed several workers in turn. They may have too little memory") from None
    except (CancelledError, OSError) as error:
        raise ClusterError(f"the connection to the scheduler was lost: {error}") from None
