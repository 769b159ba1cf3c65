"""Refusing at once what cannot fit in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

PROCESS = Path("/proc/self")
SMALL_BYTES = 2**27  # a smaller job is not checked, as the check would be a visible part of its time


@dataclass(frozen=True)
class Room:
    """Bytes that can still be used, and a phrase for what sets that bound."""

    n_bytes: float
    bound: str


@dataclass(frozen=True)
class CgroupFiles:
    """The names that one version of Linux's control groups gives to a group's limit, its usage and its file cache."""

    limit: str
    usage: str
    cache_keys: tuple[str, str]


# By the type of the file system. The names are those of the kernel's cgroup-v1/memory.rst and cgroup-v2.rst.
CGROUP_FILES = {
    "cgroup": CgroupFiles(
        "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
    ),
    "cgroup2": CgroupFiles("memory.max", "memory.current", ("active_file", "inactive_file")),
}


def require_memory(n_bytes: float, job: str) -> None:
    """Refuse a job that needs more memory than this process can still have.

    Parameters
    ----------
    n_bytes : float
        What the job needs, beyond what is in use.
    job : str
        The subject of the message, such as "A VAR of 5000 series".

    Raises
    ------
    MemoryError
        It names the tightest of the machine's free memory, the process's limits, and its control groups' limits.
    """
    if n_bytes <= SMALL_BYTES:
        return
    room = available_memory()
    if n_bytes > room.n_bytes:
        raise MemoryError(f"{job} needs about {_size(n_bytes)} of memory; {_size(room.n_bytes)} is {room.bound}.")


def available_memory() -> Room:
    """The least room that the machine, the resource limits and the control groups leave."""
    rooms = [Room(psutil.virtual_memory().available, "free")]
    if psutil.LINUX:  # Windows has neither kind of limit, and macOS does not enforce these
        rooms += _rlimit_rooms()
        rooms += _cgroup_rooms()
    return min(rooms, key=lambda room: room.n_bytes)


def _rlimit_rooms() -> Iterator[Room]:
    import resource

    used = psutil.Process().memory_info()
    for kind, n_used, option in ((resource.RLIMIT_AS, used.vms, "-v"), (resource.RLIMIT_DATA, used.data, "-d")):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            yield Room(limit - n_used, f"left under this process's limit of {_size(limit)} (ulimit {option})")


def _cgroup_rooms() -> Iterator[Room]:
    for group, files in _cgroups():
        try:
            limit = int((group / files.limit).read_text())
            usage = int((group / files.usage).read_text())
        except (OSError, ValueError):  # the group does not control memory, or its limit is "max"
            continue
        statistics = dict(line.split() for line in _lines(group / "memory.stat"))
        # The kernel drops cached files before it kills anything, so they take no room.
        n_cached = sum(int(statistics.get(key, 0)) for key in files.cache_keys)
        bound = f"left under the limit of {_size(limit)} on this job or container (with Slurm, raise mem_mb or --mem)"
        yield Room(limit - usage + n_cached, bound)


def _cgroups() -> Iterator[tuple[Path, CgroupFiles]]:
    """The folder of this process's control group, and of each group above it.

    Slurm puts the limit on a job's group, and runs the process some levels below that.
    """
    own_groups = _own_groups()
    for line in _lines(PROCESS / "mountinfo"):  # the fields are described in proc(5)
        mount, _, source = line.partition(" - ")
        kind = source.split()[0]
        if kind not in own_groups:
            continue
        root, mount_point = mount.split()[3:5]
        # A container mounts its own group as the top, and cannot see above it.
        for group in (own_groups[kind], *own_groups[kind].parents):
            if group.is_relative_to(root):
                yield Path(mount_point, group.relative_to(root)), CGROUP_FILES[kind]


def _own_groups() -> dict[str, PurePosixPath]:
    """The group that holds this process's memory, under each version that is in use."""
    groups = {}
    for line in _lines(PROCESS / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    return groups


def _lines(path: Path) -> list[str]:
    """The lines of one of the kernel's files, which a sandbox may hide."""
    try:
        return path.read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        return []


def _size(n_bytes: float) -> str:
    if n_bytes < 2**30:
        return f"{max(n_bytes, 0) / 2**20:.0f} MiB"
    return f"{n_bytes / 2**30:.1f} GiB"
