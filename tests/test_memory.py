import subprocess
import sys

import pytest

from lagspec import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limits are Linux's")

MIB = 2**20
NO_LIMIT_V1 = 9223372036854771712
STEP = "/slurm/uid_1000/job_7/step_0"


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Write the kernel's files for a process in the group `own`. A group is given as (limit, usage, cache) in MiB."""

    def write(version, own, groups, root="/"):
        mount = tmp_path / "mount"
        mounts = ["24 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        if version == 1:  # as on most such machines, an empty version 2 is mounted too
            memberships = ["9:cpu,cpuacct:/other", f"4:memory:{own}", "1:name=systemd:/user.slice", "0::/user.slice"]
            mounts.append(f"30 24 0:27 / {tmp_path}/unified rw shared:5 - cgroup2 cgroup2 rw")
            mounts.append(f"31 24 0:28 {root} {mount} rw,nosuid shared:9 - cgroup cgroup rw,memory")
        else:
            memberships = [f"0::{own}"]
            mounts.append(f"30 24 0:27 {root} {mount} rw,nosuid - cgroup2 cgroup2 rw,nsdelegate")
        (tmp_path / "cgroup").write_text("\n".join(memberships) + "\n")
        (tmp_path / "mountinfo").write_text("\n".join(mounts) + "\n")
        for name, (limit, usage, cache) in groups.items():
            folder = mount / name.lstrip("/")
            folder.mkdir(parents=True, exist_ok=True)
            half = cache * MIB // 2
            if version == 1:
                (folder / "memory.limit_in_bytes").write_text(f"{limit * MIB if limit else NO_LIMIT_V1}\n")
                (folder / "memory.usage_in_bytes").write_text(f"{usage * MIB}\n")
                statistics = f"inactive_file 0\ntotal_inactive_file {half}\ntotal_active_file {half}\n"
            else:
                (folder / "memory.max").write_text(f"{limit * MIB if limit else 'max'}\n")
                (folder / "memory.current").write_text(f"{usage * MIB}\n")
                statistics = f"anon 1\ninactive_file {half}\nactive_file {half}\n"
            (folder / "memory.stat").write_text(statistics)

    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    return write


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("groups", "room"),
    [
        ({STEP: (400, 100, 0)}, 300),
        ({STEP: (None, 100, 0), "/slurm/uid_1000/job_7": (400, 150, 0)}, 250),  # where Slurm puts it
        ({STEP: (400, 100, 0), "/slurm": (900, 700, 0)}, 200),  # other jobs fill a wider group
        ({STEP: (400, 390, 240), "/slurm/uid_1000/job_8": (50, 50, 0)}, 250),  # cached files take no room
    ],
)
def test_the_tightest_control_group_above_the_process_counts(version, groups, room, system):
    system(version, STEP, groups)
    memory.require_memory(room * MIB, "This")
    with pytest.raises(MemoryError, match=rf"^This needs about 1\.0 GiB of memory; {room} MiB is left .* Slurm"):
        memory.require_memory(1024 * MIB, "This")


@pytest.mark.parametrize(("version", "own"), [(1, "/docker/1f"), (2, "/")])
def test_a_container_sees_its_own_group_at_the_top(version, own, system):
    system(version, own, {"/": (400, 100, 0)}, root=own)
    assert memory.available_memory().n_bytes == 300 * MIB


@pytest.mark.parametrize("version", [None, 1, 2])
def test_without_a_limit_the_machine_s_memory_counts(version, system):
    if version:
        system(version, STEP, {STEP: (None, 100, 0)})
    with pytest.raises(MemoryError, match="is free"):
        memory.require_memory(2**50, "This")


@pytest.mark.parametrize(("kind", "option"), [("RLIMIT_AS", "-v"), ("RLIMIT_DATA", "-d")])
def test_the_room_under_a_real_rlimit_is_what_can_be_allocated(kind, option):
    program = f"""
import mmap, resource
from lagspec.memory import available_memory, require_memory

resource.setrlimit(resource.{kind}, (3 * 2**29, 3 * 2**29))
room = available_memory().n_bytes
mmap.mmap(-1, int(0.95 * room), mmap.MAP_PRIVATE).close()
try:
    mmap.mmap(-1, int(1.05 * room), mmap.MAP_PRIVATE)
except OSError:
    require_memory(1.05 * room, "This")
"""
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert errors.endswith(f"is left under this process's limit of 1.5 GiB (ulimit {option}).\n")
