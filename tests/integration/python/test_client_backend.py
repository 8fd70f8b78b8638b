"""Kernels through nothing but a run-to-completion `execute`, however badly that behaves."""

import asyncio
import hashlib
import os
import random
import shlex
import string
import subprocess
import types

from fixture import HOLD, PATIENCE, HostTest, holdfast, wait_until

IMPORT = "from holdfast_tools import echo\n"


def echo(value):
    return value


class Machine:
    """Runs commands here. `spoil(output, again)` gives the output to report."""

    def __init__(self, name="box", spoil=lambda output, again: output):
        self.name, self.spoil, self.commands = name, spoil, []

    def execute(self, command, timeout=None, stdin_data=None):
        def run():
            return subprocess.run(["sh", "-c", command], input=stdin_data, text=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                  timeout=PATIENCE, env={**os.environ, "MACHINE": self.name})

        self.commands.append((command, stdin_data))
        done = run()
        return {"output": self.spoil(done.stdout, lambda: run().stdout),
                "returncode": done.returncode, "more": object()}


class Environment:
    """Like Hermes Agent's: no name, a script around each command, and stdin as a here-document."""

    def __init__(self, label):
        self.label, self.timeouts = label, []

    def execute(self, command, cwd="", *, timeout=None, stdin_data=None):
        self.timeouts.append(timeout)
        command += f" << 'STDIN'\n{stdin_data}\nSTDIN"
        script = f"export MACHINE={self.label}\neval {shlex.quote(command)}\ne=$?\npwd\nexit $e"
        done = subprocess.run(["bash", "-c", script], stdin=subprocess.DEVNULL, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE)
        return {"output": done.stdout, "returncode": done.returncode}


def every_other(spoil):
    """Spoils the first reply, the third, and so on."""
    count = iter(range(1_000_000))
    return lambda output, again: output if next(count) % 2 else spoil(output)


class ClientBackend(HostTest):
    def check_everything_happens_once(self, spoil):
        session, calls = self.session(backend=Machine(spoil=spoil)), []
        tool = holdfast.Tool(lambda value: calls.append(value) or value, name="echo")
        self.assertTrue(session.execute("runs = []").ok)
        for number in range(4):
            result = session.execute(IMPORT + f"runs.append(echo({number})); print('out'); runs",
                                     tools=[tool])
            self.assert_kept(result, repr(list(range(number + 1))))
            self.assertEqual(result.output, "out\n")
        self.assertEqual(calls, [0, 1, 2, 3])
        self.assertEqual(session.close(), 1)
        wait_until(lambda: not list((self.root / "far").iterdir()))

    def test_noise_around_the_output_does_no_harm(self):
        self.check_everything_happens_once(lambda output, _: (
            "\x1b[1mWelcome\udcff\0\n$ " + output.replace("\n", "\r\nwarning: x\r\n") + "[exit 0]"))

    def test_trimmed_output_does_no_harm(self):
        self.check_everything_happens_once(lambda output, _: output.strip().encode())

    def test_a_lost_reply_is_asked_for_again(self):
        def lose(output):
            raise TimeoutError("no reply")

        self.check_everything_happens_once(every_other(lose))

    def test_an_empty_reply_is_asked_for_again(self):
        self.check_everything_happens_once(every_other(lambda output: ""))

    def test_a_reply_that_is_cut_anywhere_is_asked_for_again(self):
        dice = random.Random(1)
        for cut in (lambda text: text[:dice.randrange(len(text))],
                    lambda text: text[dice.randrange(len(text)):],
                    lambda text: text[:len(text) // 3] + "\n[cut]\n" + text[-len(text) // 3:]):
            self.check_everything_happens_once(every_other(cut))

    def test_a_tool_call_in_a_reply_that_lost_only_its_greeting_is_still_made(self):
        self.check_everything_happens_once(lambda output, _: (
            output.split("\n", 2)[2] if " call " in output else output))

    def test_a_command_that_is_run_twice_does_nothing_twice(self):
        self.check_everything_happens_once(lambda output, again: again())
        self.check_everything_happens_once(lambda output, again: output + again())

    def test_large_output_passes_a_framework_that_keeps_only_so_much_of_each_reply(self):
        size = 16_000
        for cut in (lambda text: text[:size], lambda text: text[-size:],
                    lambda text: text[:size // 2] + "\n[cut]\n" + text[-size // 2:]):
            with self.subTest():
                machine = Machine(spoil=lambda text, _: cut(text) if len(text) > size else text)
                session, seen = self.session(backend=machine, tools=[echo]), []
                result = session.execute(IMPORT + "print('ab' * 60_000); len(echo('c' * 60_000))",
                                         on_output=lambda _, text: seen.append(text))
                self.assertEqual(result.value, "60000", result.error)
                self.assertEqual("".join(seen), "ab" * 60_000 + "\n")
                died = session.execute("import os; print('d' * 40_000, flush=True); os._exit(3)")
                self.assertEqual((died.error_code, died.kernel.cause), ("kernel_died", "exit"))
                self.assertEqual(died.output, "d" * 40_000 + "\n")

    def test_a_cold_cell_costs_two_commands_a_warm_one_one_and_a_tool_call_one_more(self):
        machine = Machine()
        session = self.session(backend=machine)

        def cost(code, tools=(echo,)):
            machine.commands.clear()
            self.assertTrue(session.execute(code, tools=tools).ok)
            return len(machine.commands)

        self.assertLessEqual(cost(IMPORT, tools=()), 2)
        # A machine that stalls for seconds adds a poll, so the best of three counts.
        for code, commands in [("print(1); 2", 1), ("echo(1)", 2), ("echo(echo(echo(1)))", 4)]:
            self.assertEqual(min(cost(code) for _ in range(3)), commands, code)

    def test_a_first_cell_with_tools_can_await_them_at_the_cost_of_one_more_command(self):
        machine = Machine()
        result = self.session(backend=machine, tools=[echo]).execute(IMPORT + "await echo(b'a')")
        self.assertEqual(result.value, "b'a'", result.error)
        self.assertEqual(sum(" pack " in stdin for _, stdin in machine.commands), 2)

    def test_a_megabyte_of_code_and_of_tool_data_arrives_intact_in_small_commands(self):
        letters = string.ascii_letters + "'\"\\\né😀"
        machine, text = Machine(), "".join(random.Random(2).choices(letters, k=1_000_000))
        session = self.session(backend=machine, tools=[echo])
        result = session.execute(IMPORT + f"import hashlib; text = {text!r}\n"
                                 "hashlib.sha1(text.encode()).hexdigest(), echo(text) == text")
        self.assertEqual(result.value, repr((hashlib.sha1(text.encode()).hexdigest(), True)))
        for command, stdin in machine.commands:
            self.assertLessEqual(len(command) + len(stdin), 48 * 1024)
            self.assertTrue(stdin.isascii() and "\n" not in command and "hashlib" not in command)

    def test_each_name_is_a_machine_and_a_later_host_finds_its_kernel(self):
        names = ("one", "two words/é")
        with self.new_host() as host:
            for name in names:
                holdfast.Session("s", backend=Machine(name), host=host).execute("import os")
        for name, session in [(name, self.session("s", backend=Machine(name))) for name in names]:
            self.assert_kept(session.execute("os.environ['MACHINE']"), repr(name))

    def test_objects_without_names_are_machines_of_their_own_and_get_time_to_spare(self):
        machines = [Environment("one"), Environment("two")]
        for machine in machines:
            self.session("s", backend=machine).execute("import os")
        for machine in machines:
            result = self.session("s", backend=machine, tools=[echo]).execute(
                IMPORT + "echo(os.environ['MACHINE'])")
            self.assert_kept(result, repr(machine.label))
            self.assertGreater(min(machine.timeouts), 600)

    def test_a_later_run_finds_its_kernel_on_an_object_without_a_name(self):
        self.script("import sys; sys.path.append(%r)\n" % os.path.dirname(__file__) + """if 1:
            from test_client_backend import Environment, holdfast
            holdfast.Session("later", backend=Environment("one")).execute("x = 1")""")
        self.assert_kept(self.session("later", backend=Environment("one")).execute("x"), "1")

    def test_an_execute_may_take_only_a_command_and_return_an_object(self):
        def execute(command):
            done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL,
                                  capture_output=True, timeout=PATIENCE)
            return types.SimpleNamespace(output=done.stdout, exit_code=done.returncode)

        session = self.session(backend=types.SimpleNamespace(execute=execute), tools=[echo])
        session.execute("x = '$HOME `a`'")
        self.assert_kept(session.execute(IMPORT + "echo(x)"), "'$HOME `a`'")

    def test_an_async_execute_runs_on_the_callers_loop_and_its_cells_can_be_cancelled(self):
        loops = set()

        class Later(Machine):
            async def execute(self, command, **options):
                loops.add(asyncio.get_running_loop())
                run = super().execute
                return await asyncio.get_running_loop().run_in_executor(
                    None, lambda: run(command, **options))

        async def main():
            async with holdfast.AsyncSession(backend=Later(), host=self.host) as session:
                cell = asyncio.create_task(
                    session.execute("x = 1\n" + HOLD, on_output=lambda *_: cell.cancel()))
                await asyncio.wait([cell])
                self.assert_kept(await session.execute("x"), "1")
            self.assertEqual(loops, {asyncio.get_running_loop()})

        asyncio.run(main())

    def test_an_object_that_does_not_fit_is_told_why(self):
        with self.assertRaisesRegex(TypeError, "object with execute"):
            holdfast.Session(backend=object())
        machine = Machine()
        machine.execute = lambda command, **options: "just text"
        result = self.session(backend=machine, host=self.new_host(connect_timeout=2)).execute("1")
        self.assertEqual((result.error_code, result.ran), ("unreachable", "no"))
        self.assertIn("execute must return", result.error)
