"""Threads that share out some tasks, and any tasks that those start in turn.

joblib polls for results, which loses milliseconds in each call, and gives a nested call
new threads. Here a fit's short passes and its folds all share `n_jobs` threads.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from queue import SimpleQueue
from typing import Any

# On Windows, Ctrl-C does not interrupt a wait for a lock, so no wait lasts longer.
INTERRUPT_SECONDS = 0.1

# The team that this thread gives its tasks to, and the one that it is a member of.
_current: ContextVar["Team | None"] = ContextVar("current", default=None)
_member_of: ContextVar["Team | None"] = ContextVar("member_of", default=None)


class _Task:
    """A call, which is made by the first thread that claims it."""

    def __init__(self, call: Callable[[], Any]) -> None:
        self._unclaimed = [call]
        self.outcome: Future[Any] = Future()

    def claim(self) -> Callable[[], Any] | None:
        try:
            return self._unclaimed.pop()
        except IndexError:
            return None

    def run(self) -> None:
        if (call := self.claim()) is not None:
            outcome = self.outcome
            try:
                outcome.set_result(call())
            except BaseException as error:
                outcome.set_exception(error)


class Team:
    """At most `size` threads, which start as there is work for them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._queue: SimpleQueue[_Task | None] = SimpleQueue()
        self._unstarted = threading.Semaphore(size)

    def map(
        self, function: Callable[[Any], Any], items: Iterable[Any]
    ) -> Iterator[Any]:
        """Start the calls at once, and return their results in order."""
        tasks = deque(_Task(partial(function, item)) for item in items)
        for task in tasks:
            self._queue.put(task)
            if self._unstarted.acquire(blocking=False):
                threading.Thread(target=self._work, daemon=True).start()
        return self._results(tasks)

    def _results(self, waiting: deque[_Task]) -> Iterator[Any]:
        """A team's thread runs the tasks that it waits for, so it cannot deadlock."""
        own = deque(waiting if _member_of.get() is self else ())
        try:
            while waiting:
                while own and not waiting[0].outcome.done():
                    own.popleft().run()
                while not waiting[0].outcome.done():
                    wait([waiting[0].outcome], INTERRUPT_SECONDS)
                yield waiting[0].outcome.result()
                del waiting.popleft().outcome  # the queue may still hold the task
        finally:
            for task in waiting:
                task.claim()

    def _work(self) -> None:
        _current.set(self)
        _member_of.set(self)
        while (task := self._queue.get()) is not None:
            task.run()
        self._queue.put(None)  # for the next thread

    def shut_down(self) -> None:
        """Let the threads end. It does not wait for those that are at work."""
        self._queue.put(None)


def current_team() -> Team | None:
    """Return the team that this thread's tasks go to, if there is one."""
    return _current.get()


@contextmanager
def team_of(size: int) -> Iterator[Team]:
    """Yield the current team, or else a new one."""
    if (team := current_team()) is not None:
        yield team
        return
    team = Team(size)
    try:
        yield team
    finally:
        team.shut_down()


@contextmanager
def using_team(size: int) -> Iterator[Team]:
    """Make a team the current one. A generator must not hold this while it yields."""
    with team_of(size) as team:
        token = _current.set(team)
        try:
            yield team
        finally:
            _current.reset(token)
