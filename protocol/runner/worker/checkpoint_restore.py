"""The operation `restore`, which loads the checkpoint of an earlier kernel."""
from __future__ import annotations

import os
from time import monotonic, sleep
from typing import TYPE_CHECKING, Iterator

from ..common import origin
from ..common.codec import to_json
from ..common.files import paths_in, remove
from . import context
from .channel import Failure
from .checkpoint_file import framed, middle_lines
from .checkpoint_folder import (COUNTS, LOCK, MANIFEST, STATUS_BYTES, Folder, Unusable, create,
                                is_locked, phrase, read_counts, read_json, safe_folders)
from .checkpoint_loading import Clock, Part, Source, seconds_in
from .checkpoint_store import (CHUNK_BYTES, is_buffer, open_private, read_manifest,
                               size_and_checksum, sync_folder)

if TYPE_CHECKING:
    from ..common.codec import Json
    from .channel import Channel
    from .checkpointing import Checkpointing

# A saver that shows no sign of life for this long is not waited for.
SILENT_SECONDS = 10.0
WAIT_SECONDS = 0.005
LOADING = "/loading"
# So many kernels may die while loading one checkpoint. The next loads nothing.
MOST_DEATHS = 2
KEPT = "/kept-"
MOST_KEPT = 3

answer: Json | None = None


def await_savers(folder: Folder) -> str:
    """Returns why the earlier kernel's latest save failed, if it did."""
    problem = ""
    for lock in (other + LOCK for other in folder.others()):
        touched, give_up = None, 0.0
        while is_locked(lock):
            if touched != (touched := os.path.getmtime(lock)):
                give_up = monotonic() + SILENT_SECONDS
            if monotonic() > give_up:
                break
            sleep(WAIT_SECONDS)
        problem = read_json(lock).get("problem") or problem
    return problem


def latest_work(folder: Folder, kernel: str, ended: int, given: int) -> tuple[str, int, int]:
    """The last kernel that had the variables, with its counts of cells and values.

    The host's record may have lost writes, and so may not know that `kernel` had successors.
    """
    counts = {path[len(folder.path + COUNTS):]: read_counts(path) for path in paths_in(folder.path)
              if path.startswith(folder.path + COUNTS) and path != folder.counts_path}
    cells, values = counts.pop(kernel, (0, 0))[:2]
    cells, values, line = max(cells, ended), max(values, given), [kernel]
    for earlier in line:
        for later in [name for name in counts if counts[name][3] == earlier]:
            line.append(later)
            if any(work := counts.pop(later)[:2]):
                kernel, (cells, values) = later, work
    return kernel, cells, values


def open_part(folder: Folder, key: str, clock: Clock) -> Part:
    """A damaged pickle could do anything, so it is checked first. A buffer is read only once."""
    size, checksum = size_and_checksum(key)
    file = open_private(f"{folder.path}/{key}")
    part = Part(clock, file, 0, size, checksum)
    part.owns_file = True
    if not is_buffer(key):
        scratch = bytearray(min(size, CHUNK_BYTES))
        while part.readinto(scratch):
            pass
        part.at, part.expected = 0, None
    return part


def saved_pieces(folder: Folder, description: Json, clock: Clock) -> Iterator[bytes]:
    lines, keys = middle_lines(description, lambda key: size_and_checksum(key)[0])
    yield lines
    for key in keys:
        with open_part(folder, key, clock) as part:
            while data := part.read(CHUNK_BYTES):
                yield data


def keep_copy(folder: Folder, manifest: Json, label: str, clock: Clock) -> Json:
    """Writes the checkpoint as a saved file, since the next save replaces it."""
    path, draft = folder.path + KEPT + label, folder.own + KEPT
    try:
        if not os.path.exists(path):
            with open(create(draft), "wb") as file:
                file.writelines(framed(saved_pieces(folder, manifest["description"], clock)))
                file.flush()
                os.fsync(file.fileno())
            os.rename(draft, path)
        earlier = [each for each in paths_in(folder.path)
                   if each.startswith(folder.path + KEPT) and each != path]
        for each in sorted(earlier, key=os.path.getmtime, reverse=True)[MOST_KEPT - 1:]:
            remove(each)
        return {"kept": path}
    except (OSError, ValueError, Unusable):
        return {}
    finally:
        remove(draft)


class LoadingNote:
    """Tells the next kernel how many have died while loading this checkpoint, and at which name."""

    def __init__(self, folder: Folder, label: str) -> None:
        self.path = folder.path + LOADING
        self.label = label
        note = read_json(self.path)
        self.deaths: int = note["deaths"] if note.get("label") == label else 0
        self.fatal_name: str = note["name"] if self.deaths else ""

    def write(self, name: str, deaths: int = 1) -> None:
        note = {"label": self.label, "deaths": self.deaths + deaths, "name": name}
        try:
            with open(create(self.path), "wb") as file:
                file.write(to_json(note).ljust(STATUS_BYTES))
        except OSError:
            # On a full disk, only the host's count of kernels sets a limit.
            pass


def load(folder: Folder, manifest: Json, label: str, clock: Clock) -> Json:
    note = LoadingNote(folder, label)
    if note.deaths >= MOST_DEATHS:
        return {"reason": f"{note.deaths} kernels died or hung while loading the checkpoint"}
    leave_out = {note.fatal_name: "a kernel died or hung while loading it"}
    leave_out.pop("", None)
    try:
        note.write("")
        source = Source(clock, lambda key: open_part(folder, key, clock), note.write)
        outcome = source.load(manifest["description"], leave_out)
        clock.channel.committed = True
    except Exception as error:
        outcome = {"reason": f"the checkpoint can't be loaded: {phrase(error)}"}
    except BaseException:
        # An abandon or the kernel's end is no fault of the checkpoint.
        note.write(note.fatal_name, 0)
        raise
    remove(note.path)
    return outcome


def set_aside(folder: Folder, manifest: Json, label: str, clock: Clock) -> Json:
    """The owner goes on without these variables, so no later kernel may load them either."""
    kept = keep_copy(folder, manifest, label, clock) if manifest["description"]["names"] else {}
    remove(folder.path + MANIFEST)
    sync_folder(folder.path)
    return {"reason": "the cell was sent with checkpoints off", **kept}


def restore_from(folder: Folder, state: Checkpointing, arguments: Json,
                 clock: Clock) -> Json:
    problem = await_savers(folder)
    kernel, cells, values = latest_work(folder, str(arguments.get("kernel") or ""),
                                        int(arguments.get("ended") or 0),
                                        int(arguments.get("values") or 0))
    state.predecessor = kernel if kernel.isalnum() else ""
    try:
        folder.claim(True)
        state.adopt(folder)
    except OSError:
        # A disk that is full or read-only can still be read.
        state.claim()
    if not (manifest := read_manifest(folder)):
        problem = problem or state.problem
        return {"reason": f"no checkpoint could be saved: {problem}"} if problem else {}
    if manifest["kernel"] == kernel:
        cells, values = cells - manifest["cells"], values - manifest["values"]
    label = "{kernel}-{snapshot}".format_map(manifest)
    if arguments.get("clean"):
        return set_aside(folder, manifest, label, clock)
    outcome = load(folder, manifest, label, clock)
    if "names" in outcome:
        state.restored_cell = manifest["cell"]
        outcome.update(cell=manifest["cell"], cells_missed=max(0, cells),
                       values_missed=max(0, values))
    if outcome.get("names", 0) < manifest["description"]["names"]:
        outcome.update(keep_copy(folder, manifest, label, clock))
    return outcome


def restore(channel: Channel, arguments: Json) -> None:
    global answer
    if not (state := context.checkpoints):
        raise Failure("bad_data", "`restore` needs `checkpoint`")
    if not answer:
        found, problems = safe_folders(state.setting)
        outcome: Json = {}
        with Clock(channel, seconds_in(arguments)) as clock:
            try:
                if found:
                    outcome = restore_from(found[0], state, arguments, clock)
            except (OSError, Unusable) as error:
                outcome = {"reason": phrase(error)}
        absent = "no checkpoint had been saved"
        if origin.made:
            absent += ", or it went with an earlier machine"
        answer = outcome or {"reason": "; ".join(problems) or absent}
    channel.write(to_json(answer))
