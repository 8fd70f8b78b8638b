"""The batch step of a session's Slurm job. Its arguments are IDLE LABEL SQUEUE SCANCEL.

It is a keeper that also starts the commands of slurm_step.py, so that kernels live and die with the
job, and that ends its kernels before the time limit. It listens at the abstract socket that
HOLDFAST_JOB names, where runner/common/job.py asks why a job ended.
"""
import os
import re
import selectors
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from time import time
from typing import Dict, List, Set

from keeper import LINGER_SECONDS, NEVER, VARIABLE, Keeper, Kernel

# Kernels end this long before the time limit, or this share of a short limit, to save in time.
MARGIN_SECONDS = 120.0
MARGIN_SHARE = 0.2
# The limit can be changed at any time, so it is read this often, and at SIGUSR1.
LOOK_SECONDS = 30.0
SLURM_SECONDS = 10.0
# Kernels that have had SIGTERM wait to hear why, and not for long.
HURRIED_SLURM_SECONDS = 2.0
REQUEST_BYTES = 1 << 16
STREAMS = 3
# Where the batch script put the job's own stdout and stderr aside.
JOB_STREAMS = {1: 5, 2: 4}


class JobKeeper(Keeper):
    def __init__(self, idle: str, label: str, squeue: str, scancel: str) -> None:
        super().__init__(os.environ[VARIABLE], idle)
        self.label, self.squeue, self.scancel = label, squeue, scancel
        self.machine, _, self.job = os.environ["HOLDFAST_JOB"].rpartition("-")
        self.notes = os.environ["HOLDFAST_CHECKPOINTS"] + "/jobs"
        self.cause = ""
        self.deadline = NEVER
        # The steps that wait for a command, by its pid.
        self.steps: Dict[int, socket.socket] = {}
        self.directories: Set[str] = set()
        self.catch(signal.SIGALRM, signal.SIGUSR1)
        self.door = socket.socket(socket.AF_UNIX)
        self.door.bind("\0" + os.environ["HOLDFAST_JOB"])
        self.door.listen(128)
        self.selector.register(self.door, selectors.EVENT_READ, self.accept)

    def serve(self) -> None:
        self.note("began")
        # The batch script had both streams go to a file, in case this never ran.
        for stream, kept in JOB_STREAMS.items():
            os.dup2(kept, stream)
            os.close(kept)
        with suppress(OSError):
            os.remove(f"{os.path.dirname(self.notes)}/errors-{self.job}")
        self.look()
        self.run()
        self.door.close()
        self.listener.close()
        if not self.cause:
            self.note("idle")
        # No later job may get this node, so nothing else could remove them.
        for directory in self.directories:
            shutil.rmtree(directory, ignore_errors=True)

    def note(self, word: str) -> None:
        """Slurm soon forgets a job. Once the session is closed, the folder is gone."""
        with suppress(OSError), open(self.notes, "a") as notes:
            notes.write(f"{self.job} {word}\n")

    def noted_cause(self, job: str) -> str:
        with suppress(OSError, ValueError), open(self.notes) as notes:
            word = dict(line.split() for line in notes).get(job, "began")
            if word != "began":
                return word
        return self.slurms_cause(job)

    def slurms_cause(self, job: str) -> str:
        row = self.list_jobs(HURRIED_SLURM_SECONDS).get(job, [])
        return "time_limit" if {"TIMEOUT", "TimeLimit"} & set(row) else "removed"

    def ask_slurm(self, seconds: float, *argv: str) -> str:
        variables = {name: value for name, value in os.environ.items()
                     if not name.startswith(("SQUEUE_", "SCANCEL_"))}
        variables["SLURM_TIME_FORMAT"] = "%s"
        try:
            return subprocess.run(argv, stdout=subprocess.PIPE, env=variables, timeout=seconds,
                                  errors="replace").stdout
        except (OSError, subprocess.TimeoutExpired):
            return ""

    def list_jobs(self, seconds: float) -> Dict[str, List[str]]:
        """The state, reason, start and end of the session's jobs, if Slurm answers."""
        text = self.ask_slurm(seconds, self.squeue, "--noheader", "--all", "--states=all",
                              f"--user={os.getuid()}", f"--name={self.machine}",
                              "--format=%A|%T|%r|%S|%e|%k")
        rows = [line.split("|") for line in text.splitlines()]
        return {row[0]: row[1:5] for row in rows if row[5:] == [self.label]}

    def look(self) -> None:
        """While Slurm does not answer, the last deadline that it gave stands."""
        jobs = self.list_jobs(SLURM_SECONDS)
        state, _, start, end = jobs.get(self.job, [""] * 4)
        if state == "RUNNING":
            self.deadline = NEVER
            if start.isdigit() and end.isdigit():
                self.deadline = int(end) - min(MARGIN_SECONDS,
                                               MARGIN_SHARE * (int(end) - int(start)))
            # A host that died while it raced another may have left a second job.
            if twins := [job for job, row in jobs.items() if row[0] == "PENDING"]:
                self.ask_slurm(SLURM_SECONDS, self.scancel, "--state=PENDING", *twins)
        with suppress(OSError):
            os.utime(self.notes)
        if (wait := self.deadline - time()) > 0:
            signal.setitimer(signal.ITIMER_REAL, min(wait + 0.01, LOOK_SECONDS))
        else:
            self.end_for("time_limit")

    def end(self) -> None:
        if not self.ending:
            self.end_for(self.slurms_cause(self.job))

    def end_for(self, cause: str) -> None:
        self.cause = cause
        self.note(cause)
        super().end()

    def leave_at(self) -> float:
        # The job's end kills its steps, which may still be passing on the kernels' last words.
        return super().leave_at() + (LINGER_SECONDS if self.cause == "time_limit" else 0)

    def on_signal(self, number: int) -> None:
        if number == signal.SIGCHLD:
            self.reap()
        elif number not in (signal.SIGALRM, signal.SIGUSR1):
            self.end()
        elif not self.ending:
            self.look()

    def on_line(self, kernel: Kernel, word: str, value: str) -> None:
        if word == "directory" and re.fullmatch(r"/(.*/)?holdfast-[0-9a-f]{16}", value):
            self.directories.add(value)
        super().on_line(kernel, word, value)

    def accept(self) -> None:
        caller = self.door.accept()[0]
        peer = caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        if memoryview(peer).cast("I")[1] != os.geteuid():
            return caller.close()
        self.selector.register(caller, selectors.EVENT_READ, lambda: self.read_request(caller))

    def read_request(self, caller: socket.socket) -> None:
        self.selector.unregister(caller)
        streams: List[int] = []
        try:
            data, parts, _, _ = caller.recvmsg(REQUEST_BYTES, socket.CMSG_SPACE(4 * STREAMS),
                                               socket.MSG_CMSG_CLOEXEC)
            streams = [fd for _, _, part in parts for fd in memoryview(part).cast("i")]
            verb, _, text = os.fsdecode(data).partition(" ")
            if verb == "why":
                job = text.rpartition("-")[2]
                caller.send((self.cause if job == self.job else self.noted_cause(job)).encode())
            elif len(streams) == STREAMS and verb == "make" and self.ending:
                os.write(streams[2], f"hf1-refused pending job {self.job} is ending\n".encode())
                caller.send(b"1")
            elif len(streams) == STREAMS:
                return self.start(caller, text, streams)
        except OSError:
            pass
        finally:
            for fd in streams:
                os.close(fd)
        caller.close()

    def start(self, step: socket.socket, command: str, streams: List[int]) -> None:
        pid = os.posix_spawn(
            "/bin/sh", ["sh", "-c", command], os.environ, setsigdef=[signal.SIGPIPE],
            file_actions=[(os.POSIX_SPAWN_DUP2, fd, place) for place, fd in enumerate(streams)])
        self.steps[pid] = step
        self.selector.register(step, selectors.EVENT_READ, lambda: self.hang_up(pid))

    def hang_up(self, pid: int) -> None:
        """The step was killed, and its command follows. A kernel that this started lives on."""
        if pid in self.steps:
            os.kill(pid, signal.SIGKILL)
            self.answer(pid, 128 + signal.SIGKILL)

    def answer(self, pid: int, code: int) -> None:
        with self.steps.pop(pid) as step, suppress(OSError):
            self.selector.unregister(step)
            step.send(b"%d" % code)

    def reap(self) -> None:
        with suppress(ChildProcessError):
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = child
                if pid in self.steps:
                    self.answer(pid, 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status)
                                else os.WEXITSTATUS(status))


if __name__ == "__main__":
    JobKeeper(*sys.argv[1:]).serve()
