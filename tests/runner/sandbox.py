"""Has the system refuse calls to the far side's processes, with a seccomp filter."""
import ctypes
import errno
import os
import struct

NUMBERS = {
    "x86_64": {"socket": [41], "socketpair": [53], "bind": [49], "connect": [42],
               "mkfifo": [133, 259]},
    "aarch64": {"socket": [198], "socketpair": [199], "bind": [200], "connect": [203],
                "mkfifo": [33]},
}.get(os.uname().machine)
prctl = ctypes.CDLL(None).prctl


def refuse(calls):
    """The filter lasts for this process and all its descendants."""
    load_number, if_equal, verdict, allow, fail = 0x20, 0x15, 0x06, 0x7FFF0000, 0x50000
    rules = [(load_number, 0, 0, 0)]
    for number in (number for call in calls for number in NUMBERS[call]):
        rules += [(if_equal, 0, 1, number), (verdict, 0, 0, fail | errno.EPERM)]
    rules.append((verdict, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
    program = struct.pack("HP", len(rules), ctypes.addressof(code))
    no_new_privileges, set_seccomp, by_filter = 38, 22, 2
    if prctl(no_new_privileges, 1, 0, 0, 0) or prctl(set_seccomp, by_filter, program, 0, 0):
        raise OSError("the system does not allow a seccomp filter")


class Sandboxed:
    """Mixed into a RunnerTest: every command runs on `files`, without the calls in `refused`."""

    wire = "files"
    refused = ("socket", "socketpair")

    def prepare(self, *arguments, preexec_fn=lambda: None, **options):
        if not NUMBERS:
            self.skipTest("the numbers of this processor's system calls are not listed")
        return super().prepare(*arguments, **options,
                               preexec_fn=lambda: (preexec_fn(), refuse(self.refused)))
