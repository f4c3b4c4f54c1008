"""Threads and memory: what the process may use, and how a learner shares it out."""

from __future__ import annotations

import functools
import os
import resource
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from arpal import _core
from arpal.checks import check_integer

_MAX_THREADS = 256


class Cache(Protocol):
    """Memory that can be given up at the cost of time."""

    @property
    def cached_bytes(self) -> int: ...

    def clear(self) -> None: ...


class Resources:
    """One learner's threads and memory budget.

    Whatever must stay in memory is claimed, and caches share what is left.
    """

    def __init__(self, memory_bytes: int | None = None, n_threads: int | None = None) -> None:
        if isinstance(memory_bytes, float) and memory_bytes.is_integer():
            memory_bytes = int(memory_bytes)
        self.memory_bytes = (
            usable_memory() // 4
            if memory_bytes is None
            else min(check_integer("memory_bytes", memory_bytes, 1), 2**56)
        )
        self.n_threads = thread_count(n_threads)
        self._claims: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._caches: weakref.WeakSet[Cache] = weakref.WeakSet()

    def claim(self, owner: object, n_bytes: int) -> None:
        """Set aside `n_bytes` while `owner` lives, in place of its earlier claim."""
        self._claims[owner] = n_bytes
        cached = sum(cache.cached_bytes for cache in self._caches)
        if cached > self.spare_bytes + self.memory_bytes // 20:
            for cache in self._caches:
                cache.clear()
        if self.spare_bytes - cached < self.memory_bytes // 4:
            _core.release_freed_memory()

    def room_for(self, owner: object) -> int:
        """The most that `owner` can claim."""
        others = sum(n_bytes for other, n_bytes in self._claims.items() if other is not owner)
        return max(0, self.memory_bytes * 9 // 10 - others)

    @property
    def spare_bytes(self) -> int:
        """What is not claimed, less a tenth of the budget for short-lived arrays."""
        return self.room_for(None)

    def allowance(self, cache: Cache, share: float) -> int:
        """How much `cache` may hold now: its share of the spare bytes, if others leave that."""
        self._caches.add(cache)
        spare = self.spare_bytes
        others = sum(other.cached_bytes for other in self._caches if other is not cache)
        return max(0, min(int(share * spare), spare - others))


def thread_count(n_threads: int | None) -> int:
    """None and -1 mean every core that the process may use."""
    if n_threads is None or n_threads == -1:
        return _usable_cores()
    return min(check_integer("n_threads", n_threads, 1), _MAX_THREADS)


@functools.cache
def _usable_cores() -> int:
    from joblib import cpu_count

    # joblib's workers and batch schedulers hand out cores through this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), max(1, int(limit)) if limit.isdecimal() else _MAX_THREADS)


@functools.cache
def usable_memory() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *cgroup_limits(Path("/"))]
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    return min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space])


def cgroup_limits(root: Path) -> Iterator[int]:
    """The memory limits of this process's control groups and their ancestors."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            file = root / "sys/fs/cgroup" / mount / folder / name
            if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdecimal():
                yield int(limit)
