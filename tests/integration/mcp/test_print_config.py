"""`mcp --print-config`."""

import json
import subprocess

from mcp_harness import McpTest, Model


class PrintConfig(McpTest):
    def printed(self, *flags):
        done = self.holdfast("mcp", "--print-config", *flags)
        self.assertEqual(done.returncode, 0, done.stderr)
        (server,) = json.loads(done.stdout)["mcpServers"].values()
        return server, done

    def test_the_entry_works_from_another_directory_with_no_other_variables(self):
        (self.work / "data").mkdir()
        (self.work / "own.toml").write_text('env = ["FROM_FILE=yes"]\n')
        server, _ = self.printed("--cwd", "data", "--config=own.toml", "--session", "s",
                                 "--files-root", ".")
        self.assertFalse(self.state.exists())
        model = Model(self.enterContext(subprocess.Popen(
            [server["command"], *server["args"]], env={"HOME": str(self.home), **server["env"]},
            cwd="/", stdin=subprocess.PIPE, stdout=subprocess.PIPE)))
        self.assertEqual(model.value("import os; print(os.getcwd(), os.environ['FROM_FILE'])"),
                         f"{self.work}/data yes")
        self.assertFalse(model.copy("upload", "own.toml")["isError"])
        self.assertTrue((self.work / "data/own.toml").exists())
        self.assertEqual(self.session_names(), ["s"])

    def test_it_has_the_variables_that_the_backend_needs_and_no_others(self):
        offered = {"SSH_AUTH_SOCK": str(self.root / "agent"), "UNRELATED": "1",
                   "DOCKER_HOST": f"unix://{self.root}/no-engine.sock",
                   "KUBECONFIG": str(self.root / "kube"), "SLURM_CONF": str(self.root / "slurm")}
        self.env.update(offered)
        for backend, needed in [("local", set()), ("ssh://box", {"SSH_AUTH_SOCK"}),
                                ("docker://box", {"SSH_AUTH_SOCK", "DOCKER_HOST"}),
                                ("docker-run://a", {"SSH_AUTH_SOCK", "DOCKER_HOST"}),
                                ("k8s-run://a/b", {"SSH_AUTH_SOCK", "KUBECONFIG"}),
                                ("slurm://", {"SSH_AUTH_SOCK", "SLURM_CONF"}),
                                ("slurm:// --via ssh://login", {"SSH_AUTH_SOCK"})]:
            server, _ = self.printed("--backend", *backend.split(), "--cwd", ".")
            self.assertEqual({name: server["env"][name] for name in offered.keys() & server["env"]},
                             {name: offered[name] for name in needed})
            self.assertEqual(server["args"][-1] == ".", backend != "local")

    def test_a_machine_argument_is_never_taken_for_a_flag_of_holdfasts(self):
        values = ["--gpus=all", "-v", "a:b", "--config", "x", "--", "--help", "--comment="]
        server, _ = self.printed("--backend=docker-run://a", "--machine-arg=-t",
                                 *(word for value in values for word in ("--machine-arg", value)))
        self.assertEqual(server["args"][-len(values) - 1:],
                         ["--machine-arg=" + each for each in ["-t", *values]])

    def test_no_secret_is_printed_and_the_user_is_told_what_to_add(self):
        token = "ghp_" + "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i"
        self.env["MY_KEY"] = "amber-lantern-quay"
        _, done = self.printed("--pass-env", "MY_KEY", "--env", f"T={token}", "--mask", "none")
        for secret in (token, self.env["MY_KEY"]):
            self.assertNotIn(secret, done.stdout + done.stderr)
        self.assertRegex(done.stderr, r"(?s)T=\[REDACTED\].*MY_KEY")

    def test_flags_that_the_server_would_refuse_are_refused(self):
        self.assert_refused(self.holdfast("mcp", "--print-config", "--wait", "soon"), "--wait")
