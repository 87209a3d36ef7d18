"""One knowledge base for many clients.

One worker, the writer, takes the changes and the quick questions, in turn. Readers take whatever may be slow. Each
has its own copy, and catches up with the journal before it answers, so none ever holds half a batch or an old state.
"""

import asyncio
import pickle
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from reasoner.model.errors import InputError
from reasoner.server.journal import Batch, Journal
from reasoner.server.messages import Content, Reply
from reasoner.server.process import Lost, Worker
from reasoner.server.settings import MIB, Limits, Refusal, Setup

_REMEMBERED = 16 * MIB
_GROUPING = 0.05  # seconds after which no further batch joins those that await a flush
_PATIENCE = 0.5  # seconds for which a request waits for a busy reader before another is started


@dataclass(frozen=True)
class Job:
    """A function `(kb, **arguments)` of some module, which a worker runs. It must leave the knowledge base as it is.

    A quick one goes to the writer. The answer of a repeatable one is remembered until the next change.
    `together` takes the arguments of all the requests that are waiting, and gives the `Content` of each, or None.
    """

    function: Callable[..., Any]
    is_quick: bool = False
    is_repeatable: bool = True
    reads_files: bool = False
    together: Callable[..., list[Content | None]] | None = None


@dataclass
class _Change:
    batch: Batch
    key: str | None
    version: asyncio.Future[int] = field(default_factory=asyncio.Future)
    notes: tuple[str, ...] = ()


class Service:
    def __init__(self, setup: Setup, limits: Limits, folder: Path, is_durable: bool, scratch: Path) -> None:
        self.setup, self.limits, self.is_durable = setup, limits, is_durable
        self._journal = Journal(folder, is_durable)
        self.version = self._journal.version
        self.is_closing = False
        openings = [(setup, folder, is_durable, mkdtemp(dir=scratch), limits.result) for _ in range(1 + limits.readers)]
        self._workers = [Worker(opening, limits) for opening in openings]
        self._writer, *self._spare = self._workers
        self._turn, self._idle = asyncio.Lock(), asyncio.LifoQueue[Worker]()
        self._busy = 0  # readers
        self._origin: Any = None
        self._answers: OrderedDict[bytes, Content] = OrderedDict()
        self._remembered = 0
        self._waiting: dict[Job, dict[bytes, dict[str, Any]]] = defaultdict(dict)
        self._queued: deque[_Change] = deque()
        self._changed = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()

    async def open(self) -> tuple[str, ...]:
        """Load the files and the stored changes. Returns the notes on the files."""
        reader = self._spare.pop()
        await self._writer.start()
        await reader.start()
        reply = await self._writer.call("begin")
        self._origin = reply.value
        await self._writer.call("catch_up", self._origin, self.version)
        self._soon(self._tend_writer())
        self._soon(self._enlist(reader))
        return reply.notes

    def wake(self, is_closing: bool = False) -> None:
        self.is_closing |= is_closing
        self._changed.set()
        self._changed = asyncio.Event()

    async def close(self) -> None:
        self.wake(is_closing=True)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for worker in self._workers:
            await worker.end()
        self._journal.close()

    async def change(self, batch: Batch, key: str | None = None) -> tuple[int, tuple[str, ...]]:
        """Apply a batch and store it, or do neither. Returns its version, and any notes. A `key` is applied once."""
        self._queued.append(change := _Change(batch, key))
        self._soon(self._commit())
        return await asyncio.shield(change.version), change.notes

    async def _commit(self) -> None:
        """Apply the batches that are waiting, each by itself, and store those that succeed with one flush."""
        async with self._turn:
            if not self._queued:  # an earlier call took this one's batch
                return
            applied, deadline = list[_Change](), time.monotonic() + _GROUPING
            while self._queued:
                change = self._queued.popleft()
                try:
                    await self._apply(change, applied)
                except Exception as error:
                    change.version.set_exception(error)
                if time.monotonic() > deadline or self._writer.version != self.version + len(applied):
                    break
                if self._queued and self._queued[0].key in {one.key for one in applied if one.key}:
                    break
            if applied:
                await self._store(applied)
            self._mind_writer()

    async def _apply(self, change: _Change, applied: list[_Change]) -> None:
        """After those that are `applied` but not yet stored, which a writer that started again would lack."""
        if change.key and (earlier := self._journal.find(change.key)):
            if earlier[1] != change.batch:
                raise Refusal(422, f"the Idempotency-Key {change.key} was that of another batch, version {earlier[0]}")
            change.version.set_result(earlier[0])
            return
        if applied:
            reply = await self._writer.call("change", change.batch, is_limited=True)
        else:
            await self._update(self._writer)
            reply = await self._call(self._writer, "change", change.batch)
        change.notes = reply.notes
        applied.append(change)

    async def _store(self, applied: list[_Change]) -> None:
        try:
            await asyncio.to_thread(self._journal.append, self.version + 1, [(one.batch, one.key) for one in applied])
        except InputError as error:
            await self._writer.end()
            for change in applied:
                change.version.set_exception(Refusal(507, f"nothing was changed, as it could not be stored: {error}"))
            return
        for change in applied:
            self.version += 1
            change.version.set_result(self.version)
        self._answers.clear()
        self._remembered = 0
        self.wake()

    async def read(self, job: Job, **arguments: Any) -> Content:
        """The answer reflects every change that was acknowledged before this call."""
        key = pickle.dumps((job.function, arguments))
        if content := self._answers.get(key):
            self._answers.move_to_end(key)
            return content
        if job.together:
            self._waiting[job][key] = arguments
        async with self._writing() if job.is_quick else self._reading() as worker:
            if job.together and key in self._waiting[job]:
                await self._answer_together(job, worker)
            if content := self._answers.get(key):  # another client asked the same meanwhile
                return content
            reply = await self._call(worker, "read", job.function, arguments, job.reads_files)
        content = reply.value._replace(notes=reply.notes, version=reply.version)
        if job.is_repeatable:
            self._remember(key, content)
        return content

    async def _answer_together(self, job: Job, worker: Worker) -> None:
        """If that fails, each request is run alone in its turn, so only the one at fault fails."""
        waiting = self._waiting.pop(job)
        if len(waiting) > 1:
            with suppress(Refusal):
                reply = await worker.call("read_together", job.together, list(waiting.values()), is_limited=True)
                for key, content in zip(waiting, reply.value, strict=True):
                    if content:
                        self._remember(key, content._replace(notes=reply.notes, version=reply.version))
            await self._update(worker)

    def _remember(self, key: bytes, content: Content) -> None:
        def size(key: bytes, content: Content) -> int:
            return len(key) + len(content.body) + 300

        if content.version != self.version or key in self._answers:
            return
        self._answers[key] = content
        self._remembered += size(key, content)
        while self._remembered > _REMEMBERED:
            self._remembered -= size(*self._answers.popitem(last=False))

    async def after(self, version: int) -> None:
        """Wait for a later version, or for the server to close."""
        if self.version == version and not self.is_closing:
            await self._changed.wait()

    async def _call(self, worker: Worker, method: str, *arguments: Any) -> Reply:
        """A worker may have ended just before the call, for no fault of this request, so another has one more try."""
        with suppress(Lost):
            return await worker.call(method, *arguments, is_limited=True)
        await self._update(worker)
        return await worker.call(method, *arguments, is_limited=True)

    async def _update(self, worker: Worker) -> None:
        if not worker.is_running:
            await worker.start()
        if worker.version != self.version:
            await worker.call("catch_up", self._origin, self.version)

    @asynccontextmanager
    async def _writing(self) -> AsyncIterator[Worker]:
        async with self._turn:
            try:
                await self._update(self._writer)
                yield self._writer
            finally:
                self._mind_writer()

    def _mind_writer(self) -> None:
        if self._writer.is_due or self._writer.version != self.version:
            self._soon(self._tend_writer())

    async def _tend_writer(self) -> None:
        async with self._turn:
            with suppress(Refusal):  # the next request meets it too, and reports it
                await self._update(self._writer)
                await self._writer.call("renew" if self._writer.is_due else "prepare")

    @asynccontextmanager
    async def _reading(self) -> AsyncIterator[Worker]:
        timer = asyncio.get_running_loop().call_later(_PATIENCE, self._add_reader)
        try:
            reader = await self._idle.get()
        finally:
            timer.cancel()
        self._busy += 1
        try:
            await self._update(reader)
            yield reader
        finally:
            self._busy -= 1
            if reader.is_running:
                self._idle.put_nowait(reader)
            else:
                self._soon(self._enlist(reader))

    def _add_reader(self) -> None:
        if self._spare and self._busy:
            self._soon(self._enlist(self._spare.pop()))

    async def _enlist(self, reader: Worker) -> None:
        with suppress(Refusal):
            await self._update(reader)
            await reader.call("keep")
        self._idle.put_nowait(reader)

    def _soon(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
