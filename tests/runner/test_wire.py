"""Frames, links, the fence, and the files of the `files` wire."""
import ast
import json
import os
import re
import resource
import stat

from wire import (Log, RunnerTest, cell_terms, document, embedded, frame, is_running, packs, pieces,
                  wait_until)

# A cell that waits until the test lets it go on.
GATE = "open('gate').read()"


class Stream(RunnerTest):
    def setUp(self):
        super().setUp()
        os.mkfifo(self.cwd / "gate")

    def open_gate(self):
        (self.cwd / "gate").write_text("")

    def test_hello_describes_a_new_kernel_in_a_private_directory(self):
        hello = self.kernel.hello
        self.assertEqual(hello["dir"], f"{self.base}/holdfast-{self.kernel.request['id']}")
        self.assertEqual(stat.S_IMODE(os.stat(hello["dir"]).st_mode), 0o700)
        self.assertEqual([hello[key] for key in ("fence", "started", "token", "remaining")],
                         [0, 0, "", None])
        self.assertEqual(self.value("import os; os.getpid()"), str(hello["pid"]))

    def test_bytecode_is_used_only_by_the_python_that_it_was_made_for(self):
        before = ("import sys;sys.compiled=[];"
                  "sys.addaudithook(lambda e,a:e=='compile' and sys.compiled.append(a[1]));")
        compiled_worker = "import sys; '<holdfast>/worker.worker' in sys.compiled"
        line, newline, rest = embedded("compiled_program").partition(b"\n")
        ours = ast.literal_eval(re.search(rb"MAGIC_NUMBER==(.*) else {}", line)[1].decode())
        kernel = self.spawn(before=before, starter=embedded("compiled_program"))
        theirs = ast.literal_eval(self.value("import importlib.util as u; u.MAGIC_NUMBER", kernel))
        self.assertEqual(self.value(compiled_worker, kernel), str(ours != theirs))
        foreign = line.replace(repr(ours).encode(), b"b'else'") + newline + rest
        self.assertEqual(self.value(compiled_worker, self.spawn(before=before, starter=foreign)),
                         "True")

    def test_state_lasts_across_cells_and_links(self):
        self.value("x = 41")
        self.kernel.drop()
        log = self.kernel.run("print('hi'); x + 1", number=1_000_000)
        self.assertEqual((log.count, log.stdout, log.value), (2, "hi\n", "42"))
        self.assertEqual((log.verbs[0], log.verbs[-1]), ("started", "finished"))

    def test_a_kernel_started_over_one_wire_answers_over_the_other(self):
        self.value("x = 1")
        self.kernel.drop()
        self.kernel.wire = "files" if self.wire == "stream" else "stream"
        self.assertEqual(self.value("x"), "1")

    def test_a_repeated_spawn_finds_the_first_kernel(self):
        twins = [self.prepare({"id": "00112233aabbccdd"}) for _ in range(4)]
        commands = [twin.open(twin.request, wait=0) for twin in twins]
        for twin, command in zip(twins, commands):
            self.addCleanup(command.close)
            # One that is displaced at once may get no answer.
            if found := command.next():
                twin.take(found)
        self.assertEqual(len({twin.hello["incarnation"] for twin in twins if twin.hello}), 1)
        self.assertEqual(os.listdir(self.base), ["holdfast-00112233aabbccdd"])

    def test_a_repeated_cell_runs_once(self):
        self.value("hits = []")
        self.value("hits.append(1)")
        self.kernel.drop()
        self.assertEqual(self.kernel.run("hits.append(1)", number=2).status, "success")
        self.assertEqual(self.value("len(hits)"), "1")

    def test_pieces_add_up_across_commands_whatever_is_repeated_or_early(self):
        kernel = self.kernel
        kernel.log = Log(1)
        parts = pieces("cell", cell_terms(1, f"len({'a' * 1_000_000!r})"), 1)
        for batch in (parts[3:5], parts[:9], parts[4:12]):
            kernel.send(b"".join(batch))
            kernel.ping()
            kernel.drop()
        kernel.send(packs() + b"".join(parts[12:]))
        self.assertEqual(kernel.finish().value, "1000000")

    def test_a_half_sent_cell_gives_way_to_another_with_its_number(self):
        kernel = self.kernel
        kernel.log = Log(1)
        start = "a" * 200_000
        first = pieces("cell", cell_terms(1, f"{start + 'b' * 400_000!r}.count('c')"), 1)
        kernel.send(b"".join(first[:-1]))
        kernel.ping()
        kernel.drop()
        second = pieces("cell", cell_terms(1, f"{start + 'c' * 400_000!r}.count('c')"), 1)
        kernel.send(packs() + b"".join(second))
        self.assertEqual(kernel.finish().value, "400000")

    def test_a_cell_that_was_refused_never_runs(self):
        kernel = self.kernel
        for verb in ("interrupt", "orphan", "interrupt"):
            kernel.log = Log(5)
            kernel.send(frame(verb, 5))
            self.assertTrue(kernel.finish().refused)
        self.assertTrue(kernel.run("ran = 1", number=5).refused)
        self.assertTrue(kernel.run("ran = 1", number=4).refused)
        self.assertEqual(self.value("'ran' in globals()", number=6), "False")

    def test_an_old_cell_that_ran_is_never_called_refused(self):
        self.value("1")
        self.value("2")
        self.kernel.log = Log(1)
        self.kernel.interrupt()
        self.kernel.ping()
        self.assertFalse(self.kernel.log.refused)

    def test_a_cell_is_refused_while_another_runs(self):
        kernel = self.kernel
        first = kernel.begin(GATE + "; 'first'")
        kernel.until(lambda: first.count)
        self.assertTrue(kernel.run("'second'").refused)
        kernel.drop()
        kernel.log = first
        kernel.ping()
        self.assertEqual([kernel.hello[key] for key in ("fence", "started", "token")],
                         [2, 1, "token-1"])
        self.assertGreater(kernel.hello["remaining"], 0)
        self.open_gate()
        self.assertEqual(kernel.finish().value, "'first'")

    def test_output_across_a_drop_arrives_once_and_in_order(self):
        kernel = self.kernel
        log = kernel.begin(f"for i in range(50):\n print(i)\n if i == 20: {GATE}")
        kernel.until(lambda: "20" in log.stdout)
        kernel.drop()
        self.open_gate()
        self.assertEqual(kernel.finish().stdout, "".join(f"{i}\n" for i in range(50)))

    def test_a_new_attach_displaces_the_old_link(self):
        old = self.kernel.open({"mode": "attach", "wire": "stream", **self.kernel.address()})
        self.assertEqual(old.next().verb, "hello")
        self.kernel.drop()
        self.assertEqual(self.value("1"), "1")
        self.assertEqual(old.rest(), [])

    def test_noise_is_ignored_and_a_damaged_frame_ends_the_link(self):
        self.kernel.drop()
        damaged = frame("ping", 0, 2).replace(b" 2 ", b" 3 ")
        frames = (b"noise\nmore " + frame("ping", 0, 1) + damaged
                  + document("cell", cell_terms(1, "ran = 1"), 1))
        seen = self.kernel.open({"mode": "attach", **self.kernel.address()}, frames).rest()
        self.assertEqual([(each.verb, each.index) for each in seen], [("hello", 0), ("pong", 1)])
        self.assertEqual(self.value("'ran' in globals()"), "False")

    def test_a_malformed_cell_is_refused(self):
        documents = (b"{", b"[]", b'{"code":1}', b'{"code":"","timeout":"x"}')
        for number, data in enumerate(documents, 1):
            self.kernel.log = Log(number)
            self.kernel.send(document("cell", data, number))
            self.assertTrue(self.kernel.finish().refused, data)
        self.assertEqual(self.value("1"), "1")

    def test_another_incarnation_is_gone_and_is_not_disposed_of(self):
        other = dict(self.kernel.address(), incarnation="f" * 16)
        *_, last = self.kernel.open({"mode": "attach", "dispose": [other], **other}).rest()
        self.assertEqual((last.verb, json.loads(last.payload)["started"]), ("gone", None))
        self.assertEqual(self.value("1"), "1")

    def test_dispose_removes_only_kernel_directories(self):
        self.kernel.open({"mode": "dispose", "dispose": [
            {"dir": str(self.cwd), "incarnation": "f" * 16}]}).rest()
        self.assertTrue((self.cwd / "gate").exists())

    def test_a_spawn_first_disposes_of_what_it_is_told_to(self):
        old = self.kernel
        self.spawn({"dispose": [old.address()]})
        self.assertFalse(is_running(old.hello["pid"]) or os.path.exists(old.hello["dir"]))

    def test_a_long_tmpdir_works(self):
        deep = self.base / ("d" * 120)
        deep.mkdir()
        kernel = self.spawn({"remote_dir": None}, {"TMPDIR": str(deep)})
        self.assertEqual(os.path.dirname(kernel.hello["dir"]), str(deep))
        kernel.drop()
        self.assertEqual(self.value("import os; os.getcwd()", kernel), repr(str(self.cwd)))

    def test_a_kernel_outlasts_the_removal_of_its_directory(self):
        self.value(f"import shutil; shutil.rmtree({self.kernel.hello['dir']!r}); x = 1")
        self.kernel.drop()
        self.assertEqual(self.value("x"), "1")

    def test_a_missing_working_directory_fails_and_leaves_nothing(self):
        self.assertIn("absent", self.spawn({"cwd": "absent"}).failed["reason"])
        self.assertEqual(os.listdir(self.base), [])

    def test_an_old_python_is_named_as_the_problem(self):
        kernel = self.spawn(before="import sys;sys.version_info=(3,7,9);")
        self.assertIn("3.8", kernel.failed["reason"])

    def test_a_full_disk_loses_neither_results_nor_the_cause_of_death(self):
        kernel = self.spawn(preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (1024, 1024)))
        self.assertEqual(len(self.value(f"{'a' * 5000!r}", kernel)), 5002)
        log = kernel.begin(f"import os; {GATE}; print('b' * 5000); os._exit(3)")
        kernel.until(lambda: log.count)
        kernel.drop()
        self.open_gate()
        wait_until(lambda: not is_running(kernel.hello["pid"]))
        self.assertEqual(kernel.death()["detail"], "exit code 3")
        self.assertEqual(len(log.stdout), 5001)

    def test_the_programs_fit_a_client_command(self):
        for mode in ("spawn", "once", "attach"):
            self.assertLess(len(embedded(mode + "_program")), 40 * 1024)
            self.assertEqual(embedded(mode + "_program").count(b"\n"), 1)

    def test_a_start_compiles_no_module_twice(self):
        noted = self.root / "compiled"
        spy = ("import sys\ndef hook(event, arguments):\n"
               "  if event == 'compile' and '<holdfast>' in str(arguments[1]):\n"
               f"    with open({str(noted)!r}, 'a') as file: print(arguments[1], file=file)\n"
               "sys.addaudithook(hook)\n")
        kernel = self.spawn(starter=embedded("spawn_program"), before=spy)
        del kernel.options["before"]
        self.value("1", kernel)
        names = noted.read_text().split()
        self.assertIn("<holdfast>/worker.worker", names)
        self.assertEqual([name for name in names if names.count(name) > 1], [])

    def test_hello_lists_a_pack_once_all_its_pieces_have_come(self):
        kernel = self.spawn(starter=embedded("spawn_program"))
        first, *rest = pieces("pack", embedded("tools_pack"), 0, 2, 1000)
        for frames, listed in ((first + first, False), (b"".join(rest), True)):
            kernel.send(frames)
            kernel.ping()
            kernel.drop()
            kernel.ping()
            self.assertEqual("tools" in kernel.hello["capabilities"], listed)
        self.assertIn("cwd", kernel.hello["capabilities"])

    def test_an_unknown_verb_is_answered_once_and_the_link_goes_on(self):
        self.kernel.send(b"".join(pieces("teleport", b"x" * 30, size=10)) + frame("unsupported"))
        self.assertEqual(self.value("1"), "1")
        self.assertEqual(self.kernel.unsupported, ["teleport"])


class Files(Stream):
    wire = "files"

    def listing(self, folder):
        return sorted(os.listdir(f"{self.kernel.hello['dir']}/{folder}"))

    def test_a_warm_cell_takes_one_command_and_a_tool_call_one_more(self):
        kernel = self.kernel
        kernel.open = lambda request, frames=b"", wait=0, plain=kernel.open: plain(
            {**request, "linger": 30}, frames, 30)
        self.value("print(1)")
        self.assertEqual(kernel.commands, 2)
        self.value("from holdfast_tools import echo; echo()", tools=["echo"])
        self.assertEqual(kernel.commands, 4)

    def test_only_the_latest_cell_and_its_calls_are_on_disk(self):
        self.value("from holdfast_tools import echo; echo(a=1)", tools=["echo"])
        self.assertEqual(self.listing("cells"), ["cell_req_000001.json", "cell_res_000001.json"])
        self.assertEqual(self.listing("rpc"), ["req_000001", "res_000001"])
        self.value("2", number=1_000_000)
        self.assertEqual(self.listing("cells"), ["cell_req_1000000.json", "cell_res_1000000.json"])
        self.assertEqual(self.listing("rpc"), [])
        with open(self.kernel.hello["dir"] + "/cells/cell_req_1000000.json") as file:
            self.assertEqual(json.load(file)["code"], "2")

    def test_a_finished_cell_outlasts_its_supervisor(self):
        self.value("print('kept')")
        os.kill(self.kernel.supervisor(), 9)
        wait_until(lambda: not is_running(self.kernel.hello["pid"]))
        self.kernel.log = Log(1)
        self.assertEqual(self.kernel.finish().stdout, "kept\n")
