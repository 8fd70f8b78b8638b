"""k8s:// and k8s-run:// on a real cluster. Run it under `faults/rigs/with_cluster k8s`.

Holdfast has only the rights that docs/kubernetes.md lists, and only in the namespace `work`.
"""

import json
import os
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PATIENCE, PROGRAM, ProgramTest, wait_until

IMAGE = os.environ.get("HOLDFAST_TEST_IMAGE")
MADE = f"k8s-run://work/{IMAGE}"
MANUAL = Path(__file__).resolve().parents[3] / "docs/kubernetes.md"
TOKEN = "import os; os.path.exists('/var/run/secrets/kubernetes.io/serviceaccount/token')"
# It ends with the code that is written to /tmp/end.
MAIN = "trap exit TERM; until [ -s /tmp/end ]; do sleep 0.1; done; exit $(cat /tmp/end)"


def kubectl(*words, stdin=None):
    done = subprocess.run(["kubectl", "--context=rig", "--namespace=work", *words], input=stdin,
                          capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def create(*objects):
    kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", **item} for item in objects]}))


def pod(name, containers=("main",), **spec):
    return {"kind": "Pod", "metadata": {"name": name}, "spec": {
        "terminationGracePeriodSeconds": 1, "restartPolicy": "Never",
        "containers": [{"name": each, "image": IMAGE, "command": ["sh", "-c", MAIN],
                        "env": [{"name": "WHO", "value": each}]} for each in containers], **spec}}


def await_pod(name, path, value):
    kubectl("wait", f"pod/{name}", f"--for=jsonpath={{.status.{path}}}={value}",
            f"--timeout={PATIENCE}s")


def end_container(name, code):
    # The container may take this command with it, so its exit code says nothing.
    subprocess.run(["kubectl", "--context=rig", "--namespace=work", "exec", name, "--",
                    "sh", "-c", f"echo {code} >/tmp/end"], capture_output=True, timeout=PATIENCE)


def overrides(container=None, **spec):
    if container:
        spec["containers"] = [{"name": "holdfast", **container}]
    return "--machine-arg=--overrides=" + json.dumps({"spec": spec})


def at_once(*jobs):
    """Most of a pod's life is spent waiting for the kubelet, so independent ones overlap."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def setUpModule():
    if os.environ.get("HOLDFAST_TEST_CLUSTER") != "k8s":
        raise unittest.SkipTest("needs faults/rigs/with_cluster k8s")
    create({"kind": "Namespace", "metadata": {"name": "work"}})
    kubectl("wait", "--for=create", "serviceaccount/default", f"--timeout={PATIENCE}s")
    role = re.search(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)[1]
    kubectl("apply", "-f", "-", stdin=role)
    rbac = "rbac.authorization.k8s.io"
    create({"apiVersion": rbac + "/v1", "kind": "RoleBinding", "metadata": {"name": "holdfast"},
            "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "holdfast"},
            "subjects": [{"kind": "User", "name": "nobody"},
                         {"kind": "ServiceAccount", "name": "default"}]})


class ClusterTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.kubeconfig = self.root / "kubeconfig"
        self.kubeconfig.write_text(Path(os.environ["KUBECONFIG"]).read_text().replace(
            "current-context: rig", "current-context: nobody"))
        self.env.update(KUBECONFIG=str(self.kubeconfig),
                        KUBECACHEDIR=os.path.expanduser("~/.kube/cache"))

    def argv(self, words):
        return [PROGRAM, *words]

    def cell(self, backend, code, *flags, session="s"):
        """Unless a flag says otherwise, an error that waits for the timeout fails the test."""
        return self.exec_json(code, "--backend", backend, "--session", session,
                              f"--connect-timeout={2 * PATIENCE}", *flags)

    def assert_value(self, result, value):
        self.assert_has(result, status="success", value=value)

    def assert_lost(self, result, cause):
        self.assert_has(result["kernel"], state_lost=True, cause=cause)

    def assert_fails(self, result, code, *phrases):
        self.assert_has(result, error_code=code, ran="no")
        for phrase in phrases:
            self.assertIn(phrase, result["error"])


class ExistingPod(ClusterTest):
    def start(self, name, **spec):
        create(pod(name, **spec))
        self.addCleanup(kubectl, "delete", "pod", name, "--ignore-not-found", "--wait=false")
        await_pod(name, "phase", "Running")
        self.assert_value(self.cell(f"k8s://work/{name}", "x = 41; x", session=name), "41")
        return lambda code: self.cell(f"k8s://work/{name}", code, session=name)

    def act_as_if_in_a_pod(self):
        # The cluster's box has a /run of its own.
        account = Path("/run/secrets/kubernetes.io/serviceaccount")
        account.mkdir(parents=True, exist_ok=True)
        (account / "token").write_text(kubectl("create", "token", "default").strip())
        (account / "ca.crt").write_text(
            kubectl("get", "configmap", "kube-root-ca.crt", "-o", r"jsonpath={.data.ca\.crt}"))
        self.env.update(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT="6443")

    def test_a_deleted_or_ended_pod_is_lost_once_and_a_restart_is_told(self):
        def replace(name):
            create(pod(name))
            await_pod(name, "phase", "Running")

        def deleted():
            run = self.start("deleted")
            kubectl("delete", "pod", "deleted")
            results = [run("x"), run("x")]
            for result in results:
                self.assert_fails(result, "unreachable", "no pod deleted in namespace work")
            replace("deleted")
            results += [run("1"), run("1")]
            self.assertEqual([result["kernel"]["cause"] for result in results
                              if result["kernel"]["state_lost"]], ["removed"])

        def ended():
            run = self.start("ended")
            end_container("ended", 0)
            await_pod("ended", "phase", "Succeeded")
            result = run("x")
            self.assert_fails(result, "unreachable", "pod ended has ended (Completed)")
            self.assert_lost(result, "removed")

        def restarted():
            run = self.start("shared", shareProcessNamespace=True, restartPolicy="OnFailure")
            end_container("shared", 1)
            await_pod("shared", "containerStatuses[0].restartCount", 1)
            self.assert_lost(run("1"), "restart")

        def made_again():
            run = self.start("again")
            kubectl("delete", "pod", "again")
            replace("again")
            self.assert_lost(run("1"), "restart")

        at_once(deleted, ended, restarted, made_again)

    def test_pending_and_forbidden_pods_are_explained_without_waiting(self):
        create(pod("nowhere", nodeSelector={"no": "such"}))
        self.addCleanup(kubectl, "delete", "pod", "nowhere")
        await_pod("nowhere", "conditions[0].reason", "Unschedulable")
        self.assert_fails(self.cell("k8s://work/nowhere", "1"), "pending", "node affinity/selector")
        self.assert_fails(self.cell("k8s://default/box", "1"), "unreachable",
                          "does not allow", '"nobody"')

    def test_a_session_keeps_its_container_and_context_and_outlives_the_kubelet(self):
        run = self.start("two", containers=("first", "second"))
        who = "import os; os.environ['WHO']"
        self.assert_value(self.cell("k8s://work/two/second", who), "'second'")
        self.assert_fails(self.cell("k8s://work/two/third", who), "unreachable", "no container")

        # Holdfast leaves a file like this one to kubectl, which finds the context in the list.
        (self.work / "first").write_text('{"current-context": "nobody"}')
        self.env["KUBECONFIG"] = f"missing:first:{self.kubeconfig}"
        self.assert_value(self.cell("k8s://work/two", "y = 1; y", session="asked"), "1")

        (self.work / "first").write_text('{"current-context": "other"}')
        for change in ("set-cluster other --server=https://127.0.0.1:1",
                       "set-context other --cluster=other --user=admin", "use-context other"):
            subprocess.run(["kubectl", "config", f"--kubeconfig={self.kubeconfig}",
                            *change.split()], check=True, capture_output=True)
        self.assert_fails(self.cell("k8s://work/two", "1", session="new"), "unreachable",
                          "context other does not answer")
        self.assert_value(self.cell("k8s://work/two", "y", session="asked"), "1")
        del self.env["KUBECONFIG"]
        self.assert_value(run("x"), "41")

        self.act_as_if_in_a_pod()
        self.assert_value(self.cell("k8s://work/two", "z = 2; z", session="inside"), "2")
        self.env["KUBECONFIG"] = str(self.kubeconfig)
        self.assert_value(self.cell("k8s://work/two", "z", session="inside"), "2")

        server = self.serve("--backend", "k8s://work/two")
        call = server.start("import time; print(end='.', flush=True); time.sleep(1); x += 1; x",
                            session="two", stream=True)
        server.incoming("output")
        subprocess.run(["cluster_daemon", "stop", "kubelet"], check=True)
        subprocess.run(["cluster_daemon", "start", "kubelet"], check=True)
        self.assert_value(server.result(call), "42")


class MadePod(ClusterTest):
    def tearDown(self):
        self.close_sessions(self.state)
        self.assertEqual(kubectl("get", "pods,pvc", "-l", "holdfast.machine", "-o", "name"), "")

    def close_sessions(self, state):
        listing = json.loads(self.holdfast("sessions", "--json").stdout)["sessions"]
        at_once(int, *(lambda name=name: self.holdfast("close", f"--session={name}")
                       for name in {entry["session"] for entry in listing}))

    def pod_of(self, session):
        (found,) = [item for item in json.loads(kubectl("get", "pods", "-o", "json"))["items"]
                    if item["metadata"].get("annotations", {}).get("holdfast.session") == session]
        return found

    def name_of(self, session):
        return self.pod_of(session)["metadata"]["name"]

    def test_owners_share_one_pod_whose_settings_survive_the_users_own(self):
        session = 'it\'s "$(HOME)" \\ é'
        theirs = overrides({"command": ["false"], "env": [{"name": "A", "value": "b"}]},
                           restartPolicy="Always", serviceAccountName="default")
        code = "import os, socket; socket.gethostname(), os.environ['A']"
        *owners, asked = at_once(
            lambda: self.cell(MADE, code, theirs, session=session),
            lambda: self.cell(MADE, code, theirs, "--child=a", session=session),
            lambda: self.cell(MADE, TOKEN, overrides(automountServiceAccountToken=True)))
        self.assert_value(asked, "True")
        made = self.pod_of(session)
        for result in owners:
            self.assert_value(result, repr((made["metadata"]["name"], "b")))
        self.assertEqual(made["spec"]["restartPolicy"], "Never")
        self.assert_value(self.cell(MADE, TOKEN, session=session), "False")

    def test_a_pod_that_has_gone_is_replaced_and_its_cause_is_told(self):
        def lose(session, cause, end, *flags):
            self.assert_value(self.cell(MADE, "x = 1; x", *flags, session=session), "1")
            end(self.name_of(session))
            result = self.cell(MADE, "'x' in dir()", *flags, session=session)
            self.assert_value(result, "False")
            self.assert_lost(result, cause)
            return result

        def expire(name):
            kubectl("patch", "pod", name, "-p", '{"spec": {"activeDeadlineSeconds": 1}}')
            await_pod(name, "phase", "Failed")

        def in_mid_cell(session, cause, end, *flags):
            server = self.serve("--backend", MADE, f"--connect-timeout={PATIENCE}", *flags)
            call = server.start("import time; print(end='.', flush=True); time.sleep(600)",
                                session=session, stream=True)
            server.incoming("output")
            end(self.name_of(session))
            self.assert_lost(server.result(call), cause)

        idle, *_ = at_once(
            lambda: lose("idle", "idle", lambda name: await_pod(name, "phase", "Succeeded"),
                         "--idle-timeout=1", "--checkpoint=auto"),
            lambda: lose("deleted", "removed", lambda name: kubectl("delete", "pod", name)),
            lambda: in_mid_cell("busy", "removed", lambda name: kubectl("delete", "pod", name),
                                overrides(activeDeadlineSeconds=86400)),
            lambda: lose("late", "time_limit", expire))
        for words in ("Nothing was restored", "with an earlier machine", "no call had collected"):
            self.assertIn(words, idle["kernel"]["note"])

    def test_a_pod_without_a_claim_says_so_once_and_a_child_hears_that_it_was_removed(self):
        first, second = (self.cell(MADE, "1", "--checkpoint=auto", "--child=a") for _ in "12")
        self.assertIn("without a volume for checkpoints", first["output"])
        self.assertEqual(second["output"], "")
        kubectl("delete", "pod", self.name_of("s"))
        self.assert_value(self.cell(MADE, "1"), "1")
        self.assert_lost(self.cell(MADE, "1", "--child=a"), "removed")

    def test_checkpoints_outlive_an_idle_pod_on_a_claim_that_a_close_removes(self):
        create({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "none",
                "metadata": {"name": "disk", "annotations": {
                    "storageclass.kubernetes.io/is-default-class": "true"}}})
        self.addCleanup(kubectl, "delete", "storageclass", "disk")
        for name in ("a", "b"):
            (self.root / name).mkdir()
            (self.root / name).chmod(0o777)
            create({"kind": "PersistentVolume", "metadata": {"name": self.root.name.replace(
                "_", "0") + name}, "spec": {
                    "storageClassName": "disk", "capacity": {"storage": "5Gi"},
                    "accessModes": ["ReadWriteOnce"], "hostPath": {"path": str(self.root / name)}}})

        def comes_back(user):
            session = f"user{user}"
            flags = ["--checkpoint=auto", overrides(securityContext={"runAsUser": user})]
            self.cell(MADE, "x = 41", "--idle-timeout=1", *flags, session=session)
            await_pod(self.name_of(session), "phase", "Succeeded")
            result = self.cell(MADE, "x + 1", *flags, session=session)
            self.assert_has(result, value="42", output="")
            self.assert_has(result["kernel"], cause="idle")

        at_once(lambda: comes_back(0), lambda: comes_back(1000))

    def test_a_pod_that_cannot_start_says_why(self):
        def queued():
            # Only the scheduler judges this. A node would refuse the pod if it had not yet heard
            # of a new label of its own.
            beside = {"labelSelector": {"matchLabels": {"is": "partner"}},
                      "topologyKey": "kubernetes.io/hostname"}
            affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [beside]}}
            flags = [overrides(affinity=affinity), "--connect-timeout=3"]
            told = {}
            wait_until(lambda: told.update(self.cell(MADE, "1", *flags)) or
                       "Unschedulable" in told["error"], "the scheduler has given its reason")
            self.assert_fails(told, "pending", "pod affinity")
            waiting = self.pod_of("s")["metadata"]["uid"]
            partner = pod("partner")
            partner["metadata"]["labels"] = {"is": "partner"}
            create(partner)
            self.addCleanup(kubectl, "delete", "pod", "partner")
            self.assert_value(self.cell(MADE, "1"), "1")
            self.assertEqual(self.pod_of("s")["metadata"]["uid"], waiting)

        _, image, python, broken = at_once(
            queued, lambda: self.cell("k8s-run://work/rig.invalid/none", "1", session="image"),
            lambda: self.cell(MADE, "1", "--python=python9", session="python"),
            lambda: self.cell(MADE, "1", "--python=false", session="broken"))
        self.assert_fails(image, "unreachable", "rig.invalid/none can't start", "pull")
        self.assert_fails(python, "no_python", "python9")
        self.assert_fails(broken, "start_failed", "'false'", "exit code 1")

    def test_a_refused_pod_leaves_nothing(self):
        for flag, words in (("--machine-arg=--nonsense", "unknown flag"),
                            ("--machine-arg=gpu", "not an option"),
                            ("--machine-arg=--dry-run=none", "can't be used"),
                            (overrides({"name": "other", "image": IMAGE}), "only one container")):
            self.assert_fails(self.cell(MADE, "1", flag), "unreachable", words)
        kubectl("create", "quota", "none", "--hard=pods=0")
        self.addCleanup(kubectl, "delete", "quota", "none")
        kubectl("wait", "quota/none", "--for=jsonpath={.status.used.pods}")
        self.assert_fails(self.cell(MADE, "1"), "unreachable", "exceeded quota")
        self.assertEqual(json.loads(self.holdfast("sessions", "--json").stdout)["sessions"], [])


if __name__ == "__main__":
    unittest.main()
