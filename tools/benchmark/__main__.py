"""The command line: picks measurements, runs them in turn and prints the table."""
from __future__ import annotations

import argparse
import signal
import sys
import tempfile
from pathlib import Path
from typing import Callable

from . import breakdown, checkpoints, commands, fleet, latency, memory, report, transfers, trips
from .report import Row
from .setting import Setting, Skipped, WrongAnswer

MEASUREMENTS: dict[str, Callable[[Setting], list[Row]]] = {
    "trips": trips.over_ssh,
    "docker-pause": trips.over_docker,
    "local": latency.warm_local,
    "ssh": latency.warm_ssh,
    "docker": latency.warm_docker,
    "cold": latency.cold_start,
    "tool": latency.tool_call,
    "files": commands.files_wire,
    "death": latency.death,
    "print": latency.printing,
    "copy": transfers.on_loopback,
    "slow-copy": transfers.on_slow_link,
    "tree": transfers.many_files,
    "huge": transfers.huge_file,
    "checkpoint": checkpoints.measure,
    "kernel": memory.idle_kernel,
    "host": memory.idle_host,
    "cpu": breakdown.warm_cell,
    "docker-run": fleet.on_docker,
    "k8s-run": fleet.on_kubernetes,
    "slurm": fleet.on_slurm,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench", description="Measures Holdfast beside its peers.",
        epilog="Exit codes: 0 done, whether or not targets were met; 1 a wrong answer; 2 usage.")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="what to measure (default: all): " + ", ".join(MEASUREMENTS))
    parser.add_argument("--quick", action="store_true",
                        help="few samples: shows that the benchmark works, not how fast things are")
    parser.add_argument("--json", action="store_true", help="print JSON instead of Markdown")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in MEASUREMENTS:
            parser.error(f"unknown measurement {name!r}; choose from {', '.join(MEASUREMENTS)}")
    return arguments


def measure(name: str, programs: Path, quick: bool) -> list[Row] | Skipped:
    print(f"measuring {name}", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="hf-bench.") as scratch:
        try:
            return MEASUREMENTS[name](Setting(programs, Path(scratch), quick))
        except Skipped as reason:
            return reason
        except WrongAnswer as error:
            sys.exit(f"tools/bench: {name}: {error}")


def main() -> None:
    arguments = parse_arguments()
    # Kernels outlive their host, so they have to be closed on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        outcomes = {name: measure(name, arguments.programs, arguments.quick)
                    for name in dict.fromkeys(arguments.names or MEASUREMENTS)}
    except KeyboardInterrupt:
        sys.exit(130)
    print((report.as_json if arguments.json else report.as_markdown)(outcomes, arguments.quick))


main()
