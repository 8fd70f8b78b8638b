#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

class Fallback : public HostTest {
protected:
  /// A real limit on processes. It does not bind root, so root first becomes nobody.
  void forbid_fork() {
    flags["--python"] = far_script("no_fork", R"(import os, resource, sys
if os.getuid() == 0: os.setuid(65534)
if len(sys.argv) == 3:  # The runner, and not the keeper of a Slurm job.
    resource.setrlimit(resource.RLIMIT_NPROC, (0, 0))
os.execv(sys.executable, [sys.executable] + sys.argv[1:]))");
    aside("os.chmod('.', 0o1777); os.chmod('..', 0o711)");
  }

  void forbid_writing() { aside("open('kernels', 'w')"); }

  void expect_cells_run_once_each() {
    const std::string code = "x = globals().get('x', 0) + 1; print(x)\n"
                             "with open('runs', 'a') as runs: runs.write('r')\nopen('runs').read()";
    const auto first = cell(code);
    EXPECT_TRUE(has(first, R"("status": "success", "ran": "yes", "output": "1\n", "value": "'r'",
                              "kernel": {"mode": "per_call", "reused": false})"));
    EXPECT_THAT(first["kernel"].value("note", ""), HasSubstr("persist"));
    EXPECT_TRUE(
        has(cell(code), R"("output": "1\n", "value": "'rr'", "kernel": {"mode": "per_call"})"));
    EXPECT_NE(host().log(), "");
  }

  Json call_echo() {
    host().answer_all("tool.call", [](const Json& call) { return call["args"]["n"]; });
    return cell(
        "import holdfast_tools\ntry: print(holdfast_tools.echo(n=5))\n"
        "except holdfast_tools.ToolError: print('no tools')",
        Json::parse(R"({"tools": [{"name": "echo", "parameters": {"properties": {"n": {}}}}]})"));
  }
};
HOLDFAST_INSTANTIATE_AT(Fallback, Place::local, Place::ssh, Place::docker, Place::modal, Place::k8s,
                        Place::slurm);

TEST_P(Fallback, WithoutForkEachCellRunsOnceInAProcessOfItsOwn) {
  forbid_fork();
  expect_cells_run_once_each();
  EXPECT_TRUE(has(call_echo(), R"("output": "5\n", "tool_calls_made": 1)"));
  EXPECT_TRUE(has(cell("time.sleep(300)", {{"timeout", 0.3}}), R"("status": "timeout")"));
}

TEST_P(Fallback, WithNowhereToWriteCellsStillRunAndAKernelIsTriedAgain) {
  forbid_writing();
  expect_cells_run_once_each();
  const bool on_files = std::string_view(GetParam().wire) == "files";
  EXPECT_EQ(call_echo()["output"], on_files ? "no tools\n" : "5\n");
  EXPECT_TRUE(has(cell("os._exit(7)"), R"("error_code": "kernel_died")"));
  aside("os.remove('kernels')");
  expect_clean_start();
}

TEST_P(Fallback, MagicsWork) {
  forbid_fork();
  EXPECT_TRUE(has(cell("%env A=1"), R"("output": "env: A=1\n", "kernel": {"mode": "per_call"})"));
}

TEST_P(Fallback, ADropEndsTheCellAsUnreachableAndItIsNotRunAgain) {
  forbid_writing();
  const auto running = send("with open('runs', 'a') as runs: runs.write('r')\n" + hold);
  wait_for_file("runs");
  cut_links();
  const auto answer = result(running);
  EXPECT_TRUE(has(answer, R"("error_code": "unreachable", "kernel": {"mode": "per_call"})"));
  EXPECT_NE(answer["ran"], "no");
  release();
  EXPECT_EQ(aside("print(open('runs').read())"), "r\n");
}

} // namespace
} // namespace holdfast::testing
