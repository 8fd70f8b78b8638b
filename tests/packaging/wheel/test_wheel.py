"""The wheel: what it holds, and that it works wherever an installer puts it."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ["HOLDFAST_BUILD"])
PIP = (sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir")
INSTALL = ("install", "--no-index", "--no-compile")
GLIBC = re.compile(r"lib[cm]\.so\.6|libpthread\.so\.0|ld-linux.*")
# Prints the program that the client starts, and a cell's value.
CLIENT = """
import holdfast, holdfast._process
with holdfast.Session() as session:
    print(holdfast._process.find_program(None), session.execute("6 * 7").value)
"""


@unittest.skipUnless(shutil.which("dpkg-query"), "the wheel is built only where there is dpkg")
class Outside(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(tempfile.mkdtemp(prefix="holdfast wheel ")).resolve()
        cls.addClassCleanup(shutil.rmtree, cls.scratch)
        cls.environment = {
            **{name: value for name, value in os.environ.items()
               if not name.startswith(("GIT_", "HOLDFAST_", "PYTHON", "CCACHE_BASEDIR"))},
            "XDG_STATE_HOME": str(cls.scratch / "state"),
            "XDG_CONFIG_HOME": str(cls.scratch / "config"),
        }

    @classmethod
    def attempt(cls, *argv, **variables):
        return subprocess.run(argv, cwd=cls.scratch, env={**cls.environment, **variables},
                              text=True, stdin=subprocess.DEVNULL, capture_output=True)

    @classmethod
    def call(cls, *argv, **variables):
        done = cls.attempt(*argv, **variables)
        if done.returncode != 0:
            raise AssertionError(f"{argv}\n{done.stdout}\n{done.stderr}")
        return done.stdout

    @classmethod
    def pack(cls):
        return Path(cls.call(sys.executable, "-B", "-m", "wheel_builder", BUILD / "portable",
                             cls.scratch, PYTHONPATH=SOURCE / "tools").strip())

    @classmethod
    def new_venv(cls, name):
        cls.call(sys.executable, "-m", "venv", "--without-pip", cls.scratch / name)
        return cls.scratch / name / "bin"

    def check_client(self, python, program, **variables):
        self.assertEqual(self.call(python, "-c", CLIENT, **variables), f"{program} 42\n")


class Packed(Outside):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.wheel = cls.pack()
        cls.bin = cls.new_venv("venv")
        cls.call(*PIP, "--python", cls.bin / "python", *INSTALL, cls.wheel)
        cls.libraries = sorted((cls.scratch / "venv/libexec/holdfast").iterdir())
        cls.programs = [cls.bin / "holdfast", cls.bin / "holdfast-sim"]

    def write_impostor(self, folder):
        folder.mkdir()
        (folder / "holdfast").write_text("#!/bin/sh\nexit 1\n")
        (folder / "holdfast").chmod(0o755)
        return folder / "holdfast"

    def test_the_tag_names_the_newest_glibc_that_any_file_needs(self):
        listing = self.call("readelf", "--version-info", *self.programs, *self.libraries)
        newest = max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", listing)))
        tag = f"py3-none-manylinux_2_{newest}_{platform.machine()}"
        version = self.call(self.bin / "holdfast", "--version").split()[-1]
        self.assertEqual(self.wheel.name, f"holdfast-{version}-{tag}.whl")
        if platform.libc_ver() == ("glibc", "2.36"):
            self.assertEqual(newest, 34)

    def test_the_programs_load_nothing_of_the_system_but_glibc(self):
        elsewhere = self.scratch / "conda"
        elsewhere.mkdir()
        (elsewhere / "libstdc++.so.6").write_text("another one")
        listing = self.call("ldd", *self.programs, LD_LIBRARY_PATH=elsewhere)
        loaded = {Path(path).resolve() for name, path in re.findall(r"(\S+) => (.*) \(0x", listing)
                  if not GLIBC.fullmatch(name)}
        self.assertEqual(loaded, set(self.libraries))

    def test_a_function_without_a_glibc_version_comes_from_the_program(self):
        # Else it would come from this system's glibc, and be missing from an older one.
        for program in self.programs:
            bindings = self.attempt(program, "--version", LD_BIND_NOW="1", LD_DEBUG="bindings")
            self.assertIn("/libc.so.6 [0]: normal symbol", bindings.stderr)
            unversioned = re.findall(r"holdfast/.* to \S*/libc\.so\.6 .* symbol `(\w+)'$",
                                     bindings.stderr, re.MULTILINE)
            # Debian's tcmalloc names no version for these, which every glibc has.
            self.assertEqual([name for name in unversioned if not name.startswith("pthread_")], [])

    def test_an_error_inside_a_program_is_caught_and_told(self):
        (self.scratch / "bad.toml").write_text("timeout = = 1")
        for argv in ((self.bin / "holdfast", "exec", "--config", "bad.toml", "1"),
                     (self.bin / "holdfast-sim", "replay", "bad.toml")):
            done = self.attempt(*argv)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn("bad.toml", done.stderr)

    def test_every_library_has_its_licence(self):
        (folder,) = self.scratch.glob("venv/lib/*/site-packages/holdfast-*.dist-info/licenses")
        terms = dict(re.findall(r"^(.*): .*; see (.*)", (folder / "NOTICE").read_text(), re.M))
        self.assertLess({library.name for library in self.libraries}, set(terms))
        for name in terms.values():
            self.assertIn("copyright", (folder / name).read_text().lower())
        self.assertIn("RUNTIME LIBRARY EXCEPTION", (folder / terms["libstdc++.so.6"]).read_text())
        self.assertIn("Version 3", (folder / "common-licenses/GPL-3").read_text())

    def test_the_record_is_true_and_the_client_is_whole(self):
        # This checks every hash.
        self.call(sys.executable, "-m", "wheel", "unpack", self.wheel)
        client = SOURCE / "tools/python"
        wanted = {str(path.relative_to(client)) for path in (client / "holdfast").rglob("*")
                  if path.is_file() and path.suffix != ".pyc"}
        with zipfile.ZipFile(self.wheel) as archive:
            self.assertEqual({name for name in archive.namelist() if name.startswith("holdfast/")},
                             wanted)

    def test_the_command_is_the_native_program_and_works_through_a_link(self):
        self.assertEqual((self.bin / "holdfast").read_bytes()[:4], b"\x7fELF")
        link = self.scratch / "holdfast"
        link.symlink_to(self.bin / "holdfast")
        self.addCleanup(self.call, link, "close", "--session", "default")
        self.call(link, "exec", "x = 41")
        self.assertEqual(self.call(link, "exec", "print(x + 1)"), "42\n")

    def test_the_client_prefers_its_own_program_to_the_path_but_not_to_a_named_one(self):
        other = self.write_impostor(self.scratch / "other")
        self.check_client(self.bin / "python", self.bin / "holdfast",
                          PATH=f"{other.parent}:{os.environ['PATH']}")
        self.check_client(self.bin / "python", BUILD / "holdfast",
                          HOLDFAST_PROGRAM=BUILD / "holdfast")

    def test_it_works_in_a_users_own_folder(self):
        base = self.scratch / "user"
        self.call(*PIP, *INSTALL, "--user", "--ignore-installed", self.wheel, PYTHONUSERBASE=base,
                  *(["--break-system-packages"] if "--break-" in self.call(*PIP, "install", "-h")
                    else []))
        self.check_client(sys.executable, base / "bin/holdfast", PYTHONUSERBASE=base)

    def test_it_works_in_a_target_that_was_moved(self):
        self.write_impostor(self.scratch / "bin")
        self.call(*PIP, *INSTALL, "--target", self.scratch / "app/first", self.wheel)
        target = (self.scratch / "app/first").rename(self.scratch / "app/vendor [2]")
        self.check_client(sys.executable, target / "bin/holdfast", PYTHONPATH=target)


class Contained(Outside):
    def start_container(self):
        rig = self.enterContext(subprocess.Popen(
            [BUILD / "holdfast-rig", "docker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, text=True))
        self.addCleanup(rig.communicate)
        if not (line := rig.stdout.readline()):
            reason = " ".join(rig.stderr.read().split())
            self.assertEqual(rig.wait(), 3, reason)
            self.skipTest(reason)
        way_in = json.loads(line)
        return ("docker", "--host", way_in["docker_host"]), way_in["backend"].partition("://")[2]

    def test_it_installs_and_runs_in_a_container_with_only_python_and_glibc(self):
        pips = sorted(Path("/usr/share/python-wheels").glob("pip-*.whl"))
        if not pips:
            self.skipTest("there is no pip to take into the container (package python3-venv)")
        docker, container = self.start_container()
        wheel = self.pack()
        for file in (pips[-1], wheel):
            self.call(*docker, "cp", file, f"{container}:/tmp")
        # The image has only the parts of glibc that Python loads.
        threads = re.search(r"libpthread\S+ => (\S+)", self.call("ldd", BUILD / "holdfast"))
        if threads:
            self.call(*docker, "cp", "--follow-link", threads[1], f"{container}:{threads[1]}")
        inside = (*docker, "exec", "--env=HOME=/tmp", "--env=PATH=/tmp/venv/bin:/usr/bin:/bin",
                  container)
        self.call(*inside, "python3", "-m", "venv", "--without-pip", "venv")
        self.call(*inside, "python3", f"{pips[-1].name}/pip", *INSTALL, wheel.name)

        self.assertEqual(self.call(*inside, "sh", "-c", "echo /lib/*/libstdc++*"),
                         "/lib/*/libstdc++*\n")
        self.call(*inside, "holdfast", "exec", "x = 41")
        self.assertEqual(self.call(*inside, "holdfast", "exec", "print(x + 1)"), "42\n")
        self.assertEqual(self.call(*inside, "python3", "-c", CLIENT), "/tmp/venv/bin/holdfast 42\n")
        self.call(*inside, "holdfast-sim", "replay",
                  "venv/share/holdfast/scenarios/oom_mid_cell.json")


class FromSource(Outside):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        repository = cls.scratch / "holdfast.git"
        cls.call("git", "init", "-q", "--bare", "--initial-branch=main", repository)
        git = ("git", "-C", SOURCE, f"--git-dir={repository}", f"--work-tree={SOURCE}",
               "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        cls.call(*git, "add", "CMakeLists.txt", "pyproject.toml", "README.md", "protocol", "actors",
                 "faults", "tools")
        cls.call(*git, "commit", "-q", "--no-gpg-sign", "--no-verify", "-m", "The working tree")
        cls.bin = cls.new_venv("venv")
        cls.install = (*PIP, "--python", cls.bin / "python", *INSTALL, f"git+{repository.as_uri()}")

    def test_pip_builds_a_working_holdfast_from_a_git_url(self):
        self.call(*self.install, CMAKE_BUILD_PARALLEL_LEVEL="2")
        self.check_client(self.bin / "python", self.bin / "holdfast")

    def test_pip_names_a_missing_build_package_and_does_not_install_it(self):
        fakes = self.scratch / "fakes"
        fakes.mkdir()
        for name, script in (
                ("dpkg-query", f'{shutil.which("dpkg-query")} "$@" | sed s/installed:libcaf-dev//'),
                ("apt-get", 'touch "$0.ran"; exit 1'), ("sudo", 'touch "$0.ran"; exit 1')):
            (fakes / name).write_text(f"#!/bin/sh\n{script}\n")
            (fakes / name).chmod(0o755)
        done = self.attempt(*self.install, PATH=f"{fakes}:{os.environ['PATH']}")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("apt-get install libcaf-dev\n", done.stderr)
        self.assertEqual(list(fakes.glob("*.ran")), [])
