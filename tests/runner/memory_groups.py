"""Memory cgroups for the runner's tests."""
import os
from pathlib import Path

from wire import wait_until


def limited_group(test, size):
    """Makes one inside this process's own, for as long as the test runs."""
    groups = dict(line.split(":", 2)[1:]
                  for line in Path("/proc/self/cgroup").read_text().splitlines())
    folder, limit = (("/memory" + groups["memory"], "memory.limit_in_bytes")
                     if "memory" in groups else (groups[""], "memory.max"))
    group = Path("/sys/fs/cgroup" + folder, test.root.name)
    try:
        group.mkdir()
        test.addCleanup(group.rmdir)
        test.addCleanup(wait_until, lambda: not (group / "cgroup.procs").read_text())
        (group / limit).write_text(str(size))
    except OSError as error:
        test.skipTest(f"cannot make a memory cgroup: {error}")
    return group


def enter(group):
    (group / "cgroup.procs").write_text(str(os.getpid()))
