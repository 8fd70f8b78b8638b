"""A kernel's state, and the life of its cells: start, stop and finish."""
from __future__ import annotations

from os import getpid
from time import monotonic
from typing import TYPE_CHECKING, Callable

from ..common import keeper_link
from ..common.codec import from_json
from ..common.files import LAST_OUTPUT, remove
from ..common.messages import pack
from .admission import Admission
from .capture import Capture
from .cell import Cell
from .directory import latest_cell
from .idle import IdleTimer
from .loop import NEVER
from .oom import OomWatch

if TYPE_CHECKING:
    from ..common.codec import Json
    from ..common.messages import Message
    from .directory import Directory
    from .flow import Flow
    from .journal import Journal
    from .orderly_end import OrderlyEnd
    from .peer import Peer
    from .worker_process import WorkerProcess

# The terms of a cell that its worker acts on.
WORKER_TERMS = ("tools", "tools_module", "cwd", "caller_cwd", "env", "script", "checkpoint")
# A cell that is interrupted at its deadline is killed after this long.
TIMEOUT_GRACE_SECONDS = 2.0
# On `files`, events are small so that replies can shrink, for transports that cut long output.
FILES_PAYLOAD_BYTES = 3 * 1024


class Kernel:
    cell_type = Cell
    leaves_record = True

    def __init__(self, directory: Directory, worker: WorkerProcess, secrets: list[str],
                 claim: float | None, on_start: Callable[[int], None]) -> None:
        self.directory = directory
        self.worker = worker
        self.secrets = secrets
        self.on_start = on_start
        self.loop = worker.loop
        self.capture = Capture(self.loop, worker.ends.stdout, worker.ends.stderr)
        self.admission = Admission()
        self.idle = IdleTimer(claim)
        self.oom = OomWatch(worker.pid)
        self.pack_pieces: dict[int, bytearray] = {}
        # The highest serial of an operation, and when a host was last heard.
        self.operations = 0
        self.heard_at = 0.0
        # By the `CELL` and `INDEX` of their frames.
        self.flows: dict[tuple[int, int], Flow] = {}
        self.cell: Cell | None = None
        # The cell before, kept until `cell` has begun in case it never does.
        self.previous: Cell | None = None
        self.saved_background = False
        self.leaving: OrderlyEnd | None = None
        # The commands that wait for the kernel's end, and whether one wants no last output kept.
        self.disposers: list[Peer] = []
        self.discards_output = False
        # Once the kernel is dead: the `gone` document, and when its supervisor exits at the latest.
        self.gone: Json | None = None
        self.exit_at = NEVER
        keeper_link.tell("pid", getpid())
        keeper_link.tell("directory", directory.path)

    def take_piece(self, number: int, offset: int, total: int, payload: bytes,
                   by_files: bool) -> bytes:
        """Starts the cell if this piece completes it. Returns the refusal, if there is one."""
        admission, last = self.admission, self.cell
        if self.leaving:
            # A kernel that is ending starts no cell, and `gone` will prove that.
            return b""
        if number <= admission.fence:
            return admission.refuse(number) if offset + len(payload) == total else b""
        data = admission.add_piece(number, offset, total, payload)
        if data is None:
            self.idle.allow_upload()
            return b""
        try:
            terms = self.read_terms(data)
            if last and last.running or not isinstance(terms["code"], str):
                raise ValueError("the cell can't start")
            float(terms.get("idle_timeout") or 0)
            cell = self.cell_type(number, last.next_count if last else 1, terms)
        except (ValueError, TypeError, LookupError):
            return admission.refuse(number)
        if by_files:
            cell.payload_bytes = FILES_PAYLOAD_BYTES
            self.journal_of(cell)
        self.start(cell)
        return b""

    def read_terms(self, data: bytes) -> Json:
        terms: Json = from_json(data)
        return terms

    def journal_of(self, cell: Cell) -> Journal:
        from .journal import Journal
        cell.journal = cell.journal or Journal(self.directory, cell.number, self.secrets)
        return cell.journal

    def start(self, cell: Cell) -> None:
        last = self.previous = self.cell
        self.cell = cell
        self.admission.fence = self.admission.started = cell.number
        self.idle.stop()
        # On disk first: `gone.started` may be too high after a crash, but never too low.
        self.directory.overwrite(latest_cell(cell.number, cell.token))
        if cell.journal or last and last.journal:
            from .journal import sweep
            sweep(self.directory.path, cell.number)
        self.oom.count(cell.start_time)
        self.capture.switch(cell)
        if self.saved_background:
            remove(self.directory.path + LAST_OUTPUT)
            self.saved_background = False
        terms = cell.terms
        self.worker.orders.send(pack("cell", cell.count, terms.pop("code"),
                                     {key: terms[key] for key in WORKER_TERMS if key in terms}))
        self.on_start(cell.number)
        keeper_link.tell("limit", terms.get("idle_timeout"))

    def ask_to_stop(self, cell: Cell, reason: str, grace: float) -> None:
        self.worker.read_reports()
        if cell.running:
            cell.stopping = reason if reason == "timeout" else cell.stopping or reason
            cell.kill_at = min(cell.kill_at, monotonic() + grace)
            # A worker that has yet to begin is signalled when it does. With no grace it is not,
            # since a cell that stopped by chance would make the outcome of `force` a race.
            if cell.in_worker and grace:
                self.worker.interrupt(cell.start_time)
            elif grace:
                self.worker.stop_task()

    def stop_time(self, cell: Cell) -> float:
        return NEVER if self.leaving else min(cell.deadline, cell.kill_at)

    def enforce_deadline(self, cell: Cell) -> bool:
        """Called at `stop_time`. Returns whether the kernel has to be killed."""
        self.worker.read_reports()
        if cell.running and monotonic() < cell.kill_at:
            if cell.terms.get("on_timeout") == "interrupt":
                cell.deadline = NEVER
                self.ask_to_stop(cell, "timeout", TIMEOUT_GRACE_SECONDS)
                return False
            cell.stopping = "timeout"
        return cell.running

    def finish(self, cell: Cell, status: str, error: str, value: Message = (),
               traceback: Message = ()) -> None:
        self.capture.switch(None)
        if traceback:
            cell.write(b"stderr", *traceback)
        if value:
            cell.write(b"value", *value)
        if cell.stopping and status != "unstarted":
            status, error = cell.stopped_outcome(False)
        cell.finish(status, error)
        idle = cell.terms.get("idle_timeout")
        if idle is not None and not self.leaving:
            self.idle.start(float(idle))

    def save_background(self) -> None:
        self.capture.save_at = NEVER
        if self.capture.background and self.directory.path and self.leaves_record:
            from .last_output import save
            self.saved_background |= save(self.directory.path, self.capture.background,
                                          self.secrets)
