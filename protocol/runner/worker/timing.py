"""`%time` and `%timeit`."""
from __future__ import annotations

from time import perf_counter, process_time
from typing import Any

from .cell_syntax import translate
from .magic_table import UsageError, magic, options, run_code, variables
from .standard_library import StandardLibrary

with StandardLibrary():
    import resource
    import timeit

# Without `-n`, the loops grow tenfold until one run takes this long.
ENOUGH_SECONDS = 0.2


def duration(seconds: float, digits: int = 3) -> str:
    if seconds >= 60:
        return "%dmin %ds" % divmod(round(seconds), 60)
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9):
        if seconds >= size * 0.9995:
            break
    return f"{seconds / size:.{max(digits, 3)}g} {unit}"


def clocks() -> tuple[float, float, float]:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_utime, usage.ru_stime, perf_counter()


@magic("%time %%time", "%time STATEMENT, or %%time above a cell: runs it once and prints the time")
def time(line: str, body: str | None = None) -> object:
    if body is not None and line and not line.startswith("#"):
        raise UsageError("%%time takes no statement on its own line; move it to the next")
    before = clocks()
    try:
        return run_code(line if body is None else body, "%time")
    finally:
        user, system, wall = [now - then for now, then in zip(clocks(), before)]
        print(f"CPU times: user {duration(user)}, sys: {duration(system)}, "
              f"total: {duration(user + system)}\nWall time: {duration(wall)}")


class TimeitResult:
    def __init__(self, loops: int, all_runs: list[float], digits: int) -> None:
        self.loops, self.repeat, self.all_runs, self.digits = loops, len(all_runs), all_runs, digits
        self.timings = [run / loops for run in all_runs]
        self.best, self.worst = min(self.timings), max(self.timings)
        self.average = sum(self.timings) / self.repeat
        self.stdev = (sum((each - self.average) ** 2 for each in self.timings) / self.repeat) ** 0.5

    def __str__(self) -> str:
        return (f"{duration(self.average, self.digits)} ± {duration(self.stdev, self.digits)} per "
                f"loop (mean ± std. dev. of {self.repeat} run{'s' * (self.repeat != 1)}, "
                f"{self.loops:,} loop{'s' * (self.loops != 1)} each)")

    def __repr__(self) -> str:
        return f"<TimeitResult : {self}>"


def as_python(code: str) -> str:
    try:
        compile(code, "<%timeit>", "exec")
    except SyntaxError:
        return translate(code)
    return code


@magic("%timeit %%timeit", "%timeit [-n LOOPS] [-r RUNS] [-p DIGITS] [-c] [-q] [-o] STATEMENT, "
       "or %%timeit [OPTIONS] [SETUP] above a cell: times many runs; -o returns the result")
def time_repeatedly(line: str, body: str | None = None) -> Any:
    given, line = options(line, "qotc", "nrp")
    setup, statement = ("", line) if body is None else (line, body)
    if not statement.strip():
        raise UsageError("%timeit needs a statement, as in `%timeit -n 10 f()`")
    timer = timeit.Timer(as_python(statement), as_python(setup),
                         process_time if "c" in given else perf_counter, variables())
    loops = given.get("n") or 1
    while not given.get("n") and timer.timeit(loops) < ENOUGH_SECONDS:
        loops *= 10
    result = TimeitResult(loops, timer.repeat(given.get("r") or 7, loops), given.get("p", 3))
    if "q" not in given:
        print(result)
    return result if "o" in given else None
