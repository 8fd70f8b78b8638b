"""Plays tests/transcripts/ on the runner. The README there gives the format."""
import json
import os

from wire import LATER_PACK, PACKS, ROOT, Command, RunnerTest, document, embedded, frame, packs

FOLDER = ROOT / "tests/transcripts"
FORMAT = 1
DEFAULTS = json.loads((FOLDER / "defaults.json").read_text())
STEP_KEYS = {"note", "open", "poll", "send", "expect"}
FRAME_KEYS = {"verb", "cell", "index", "offset", "total", "text", "ends", "json", "lines", "do",
              "terms", "output"}
KINDS = {"$text": (str,), "$number": (int, float), "$list": (list,)}
# After these a `files` command prints no `end`, and a `stream` command exits.
VERDICTS = ("gone", "cannot", "failed")
LAST_PING = 1_000_000
# Root is exempt from the limit on processes.
NO_FORK = ("import os,resource;os.getuid() or os.setuid(65534);"
           "resource.setrlimit(resource.RLIMIT_NPROC,(0,0));")


class Mismatch(AssertionError):
    step = None


def require(holds, complaint):
    if not holds:
        raise Mismatch(complaint)


def require_keys(found, known):
    require(found.keys() <= known, f"unknown keys in {found}")


def python_for(actions, ordinal):
    """Each text goes out in one write, so that it is one event."""
    lines, calls = ["import os, time"], 0
    for action in actions:
        kind, argument = next(iter(action.items()))
        calls += kind == "tool"
        mark = repr(f"{ordinal}.{calls}")
        lines.append({
            "set": f"{argument} = {action.get('to')!r}",
            "get": f"_ = os.write(1, {argument}.encode() + b'\\n')",
            "print": f"_ = os.write(1, {argument!r}.encode() + b'\\n')",
            "sleep": f"time.sleep({argument})",
            "tool": f"import holdfast_tools as t; assert t.{argument}(mark={mark}) == {mark}",
            "raise": f"raise RuntimeError({argument!r})",
            "exit": f"os._exit({argument})",
            "value": f"{argument}"}[kind])
    return "\n".join(lines)


class Variables(dict):
    def fill(self, value):
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        return self[value] if isinstance(value, str) and value.startswith("$") else value

    def fits(self, pattern, value):
        if isinstance(pattern, dict):
            return isinstance(value, dict) and all(
                key not in value if item == "$absent"
                else key in value and self.fits(item, value[key]) for key, item in pattern.items())
        if isinstance(pattern, list):
            return (isinstance(value, list) and len(value) == len(pattern)
                    and all(map(self.fits, pattern, value)))
        if not (isinstance(pattern, str) and pattern.startswith("$")):
            return pattern == value
        if pattern in KINDS:
            return type(value) in KINDS[pattern]
        return self.setdefault(pattern, value) == value

    def frame_fits(self, pattern, found):
        numbers = [pattern.get(key, 0) for key in ("cell", "index", "offset")]
        if list(found[:4]) != [pattern["verb"], *numbers]:
            return False
        text = found.payload.decode()
        if "json" in pattern or "lines" in pattern:
            return found.total == len(found.payload) and self.fits(
                pattern.get("lines") or [pattern["json"]], list(map(json.loads, text.split("\n"))))
        if "ends" in pattern:
            return text.endswith(pattern["ends"])
        return text == pattern.get("text", "")


class Player:
    def __init__(self, wire, base, before):
        self.wire = wire
        self.before = before
        self.variables = Variables({"$id": os.urandom(8).hex(), "$base": str(base)})
        self.command = None
        self.kernels = []
        self.cells = 0

    def play(self, steps):
        for number, step in enumerate(steps, 1):
            try:
                self.play_step(step)
            except Mismatch as mismatch:
                mismatch.step, mismatch.args = number, (f"step {number}: {mismatch}",)
                raise

    def play_step(self, step):
        require_keys(step, STEP_KEYS)
        frames = b"".join(map(self.encode, step.get("send", ())))
        expected = list(step["expect"])
        last = expected[-1]["verb"] if expected else ""
        if "open" in step:
            self.open(step["open"], frames)
        elif self.wire == "files":
            self.open({"mode": "attach", **step.get("poll", {})}, frames)
            expected.insert(0, {"verb": "hello", "json": {"incarnation": "$incarnation"}})
        else:
            self.command.send(frames)
        if self.wire == "files" and last not in VERDICTS:
            expected.append({"verb": "end"})
        for pattern in expected:
            self.expect(pattern)
        if self.wire == "files" or last in (*VERDICTS, "disposed"):
            extra = self.next()
            require(not extra, f"wanted the command to exit, got {extra}")
        else:
            self.command.send(frame("ping", 0, LAST_PING))
            self.expect({"verb": "pong", "index": LAST_PING})

    def open(self, keys, frames=b""):
        self.hang_up()
        self.request = self.variables.fill(
            {"wire": self.wire, **DEFAULTS["open"][keys["mode"]], **keys})
        self.command = Command(self.request, frames, self.before, cwd="/")

    def encode(self, sent):
        require_keys(sent, FRAME_KEYS)
        verb, cell = sent["verb"], sent.get("cell", 0)
        terms = self.variables.fill(sent.get("terms", {}))
        if verb == "pack":
            last = document("pack", embedded("checkpoints_pack"), 0, len(PACKS) + 1)
            return packs(*PACKS, LATER_PACK) + last
        if verb == "cell":
            code, self.cells = python_for(sent["do"], self.cells), self.cells + 1
            return document("cell", {**DEFAULTS["cell"], "code": code, "token": f"token-{cell}",
                                     **terms}, cell)
        if verb == "operate":
            return document("operate", {**DEFAULTS["operate"], **terms}, 0, sent["index"])
        payload = sent.get("text", "").encode()
        return frame(verb, cell, sent.get("index", 0), sent.get("offset", 0),
                     sent.get("total", len(payload)), payload)

    def next(self):
        found = self.command.next()
        while found and (found.verb, found.index) == ("pong", 0):
            found = self.command.next()
        if found and found.verb == "hello" and self.request["mode"] == "spawn":
            hello = json.loads(found.payload)
            self.kernels.append({key: hello[key] for key in ("dir", "incarnation")})
        return found

    def expect(self, pattern):
        require_keys(pattern, FRAME_KEYS)
        found = self.next()
        # On a busy machine a `files` command returns before the kernel has ended, to be sent again.
        while pattern["verb"] == "disposed" and found and found.verb == "end":
            self.open(self.request)
            found = self.next()
        if "output" in pattern:
            output = b""
            while found and found.verb == "output":
                output, found = output + found.payload, self.next()
            require(self.variables.fits(pattern["output"], json.loads(output)),
                    f"wanted the output {pattern['output']}, got {output!r}")
        require(found and self.variables.frame_fits(pattern, found),
                f"wanted {pattern}, got {found}")

    def hang_up(self):
        if self.command:
            self.command.close()
        self.command = None

    def close(self):
        self.hang_up()
        if self.kernels:
            Command({"mode": "dispose", "wire": "stream", "dispose": self.kernels}).rest()


class Transcripts(RunnerTest):
    """Has a test for each transcript and wire, added below."""

    def play(self, transcript, wire):
        self.assertEqual([transcript["format"], DEFAULTS["format"]], [FORMAT, FORMAT])
        machine = transcript.get("machine")
        self.assertIn(machine, (None, "unwritable", "no_fork"))
        if machine == "unwritable":
            self.base = "/dev/null/base"
        elif machine == "no_fork":
            self.root.chmod(0o711)
            self.base.chmod(0o1777)
        player = Player(wire, self.base, NO_FORK if machine == "no_fork" else "")
        self.addCleanup(player.close)
        player.play(transcript["steps"])

    def play_wrong(self, transcript, wire):
        with self.assertRaises(Mismatch) as caught:
            self.play(transcript, wire)
        self.assertEqual(caught.exception.step, transcript["fails_at"], caught.exception)

    def test_there_are_right_and_wrong_transcripts(self):
        self.assertIn("test_the_runner_passes_spawn_on_files", dir(self))
        self.assertIn("test_the_player_objects_to_verb_on_stream", dir(self))


def add_tests(folder, sentence, play):
    for path in set(folder.glob("*.json")) - {FOLDER / "defaults.json"}:
        transcript = json.loads(path.read_text())
        for wire in transcript["wires"]:
            setattr(Transcripts, f"test_{sentence}_{path.stem}_on_{wire}",
                    lambda self, transcript=transcript, wire=wire: play(self, transcript, wire))


add_tests(FOLDER, "the_runner_passes", Transcripts.play)
add_tests(FOLDER / "wrong", "the_player_objects_to", Transcripts.play_wrong)
