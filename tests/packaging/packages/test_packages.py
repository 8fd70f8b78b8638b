"""The installed tree, the Debian package and FetchContent, each used as the manual says."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ["HOLDFAST_BUILD"])
MANUAL = (SOURCE / "docs/cpp.md").read_text()


def example(language, containing):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE)
    return next(block for block in blocks if containing in block)


def names_in(field):
    """The packages in a field such as Depends."""
    return set(re.findall(r"(?:^|[,|])\s*([\w.+-]+)", field))


class Outside(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="holdfast-packages-")).resolve()
        self.addCleanup(shutil.rmtree, self.scratch)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("GIT_")},
            "XDG_STATE_HOME": str(self.scratch / "state"),
            "XDG_CONFIG_HOME": str(self.scratch / "config"),
            "CCACHE_BASEDIR": str(self.scratch),
            "TMPDIR": str(self.scratch),
        }

    def call(self, *argv):
        done = subprocess.run(argv, cwd=self.scratch, env=self.environment, text=True,
                              stdin=subprocess.DEVNULL, capture_output=True)
        self.assertEqual(done.returncode, 0, f"{argv}\n{done.stdout}\n{done.stderr}")
        return done.stdout

    def write_consumer(self, cmake_lists):
        consumer = self.scratch / "consumer"
        consumer.mkdir()
        (consumer / "CMakeLists.txt").write_text(cmake_lists)
        (consumer / "main.cpp").write_text(example("cpp", "int main"))
        return consumer

    def configure(self, consumer, build, *options):
        self.call("cmake", "-S", consumer, "-B", build, "-G", "Ninja", *options)

    def check_consumer(self, build):
        self.call("cmake", "--build", build, "-j", "2")
        self.assertEqual(self.call(build / "example"), example("text", "42"))

    def check_prefix(self, prefix):
        holdfast = prefix / "bin/holdfast"
        self.addCleanup(self.call, holdfast, "close", "--session", "default")
        self.call(holdfast, "exec", "x = 41")
        self.assertEqual(self.call(holdfast, "exec", "print(x + 1)"), "42\n")
        self.call(prefix / "bin/holdfast-sim", "replay",
                  prefix / "share/holdfast/scenarios/oom_mid_cell.json")
        self.assertEqual((prefix / "share/doc/holdfast/docs/cpp.md").read_text(), MANUAL)
        headers = [path.name for path in (prefix / "include").rglob("*") if path.is_file()]
        self.assertEqual(headers, ["holdfast.hpp"])
        for file in prefix.rglob("*.cmake"):
            self.assertNotIn(f"{SOURCE}/", file.read_text())

        consumer = self.write_consumer(example("cmake", "find_package"))
        self.configure(consumer, consumer / "build", f"-DCMAKE_PREFIX_PATH={prefix}",
                       "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Wpedantic -Werror")
        self.check_consumer(consumer / "build")


class Installed(Outside):
    def test_the_programs_and_the_library_work_after_the_prefix_is_moved(self):
        self.call("cmake", "--install", BUILD, "--prefix", self.scratch / "first")
        self.check_prefix((self.scratch / "first").rename(self.scratch / "another place"))


@unittest.skipUnless(shutil.which("dpkg-shlibdeps") and shutil.which("file"),
                     "the Debian package needs dpkg-dev and file")
class Debian(Outside):
    def field_of(self, package, field):
        return names_in(self.call("dpkg-deb", "--field", package, field))

    def owner_of(self, library):
        # With a merged /usr, dpkg may know a file by either path.
        real = os.path.realpath(library)
        found = subprocess.run(["dpkg-query", "--search", real, real.removeprefix("/usr")],
                               text=True, capture_output=True).stdout
        return found.split(":")[0]

    def with_their_dependencies(self, packages):
        brings = defaultdict(set)
        for line in self.call("dpkg-query", "--showformat=${Package};${Provides};${Depends}\n",
                              "--show").splitlines():
            package, provides, depends = line.split(";")
            brings[package] |= names_in(depends)
            for virtual in names_in(provides):
                brings[virtual].add(package)
        waiting, seen = set(packages), set()
        while waiting:
            package = waiting.pop()
            seen.add(package)
            waiting |= brings[package] - seen
        return seen

    def test_the_package_works_unpacked_and_depends_on_all_that_it_loads(self):
        self.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.scratch / "out")
        (package,) = (self.scratch / "out").glob("holdfast_*.deb")
        self.call("dpkg-deb", "--extract", package, self.scratch / "root")
        prefix = self.scratch / "root/usr"
        self.check_prefix(prefix)

        installed_with_it = self.with_their_dependencies(self.field_of(package, "Depends"))
        libraries = re.findall(r"=> (/\S+)", self.call("ldd", *(prefix / "bin").iterdir()))
        self.assertTrue(libraries)
        for library in set(libraries):
            self.assertIn(self.owner_of(library), installed_with_it, library)

        config = next(prefix.rglob("holdfast-config.cmake")).read_text()
        for_linking = set(re.search(r'apt install ([^"]+)', config)[1].split())
        self.assertLessEqual(for_linking | {"python3", "openssh-client"},
                             self.field_of(package, "Recommends"))


class Fetched(Outside):
    def publish_working_tree(self):
        repository = self.scratch / "holdfast.git"
        self.call("git", "init", "-q", "--bare", "--initial-branch=main", repository)
        git = ("git", "-C", SOURCE, f"--git-dir={repository}", f"--work-tree={SOURCE}",
               "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        self.call(*git, "add", "CMakeLists.txt", "protocol", "actors", "faults", "tools", "tests")
        self.call(*git, "commit", "-q", "--no-gpg-sign", "--no-verify", "-m", "The working tree")
        return repository.as_uri()

    def check_that_the_parent_is_left_alone(self, build):
        commands = {Path(entry["file"]): entry["command"]
                    for entry in json.loads((build / "compile_commands.json").read_text())}
        own = commands.pop(self.scratch / "consumer/main.cpp")
        self.assertNotRegex(own, r" -[WOD]")
        self.assertEqual(own.count(" -I") + own.count(" -isystem"), 1)
        self.assertNotIn("-Werror", " ".join(commands.values()))
        # Most sources are compiled through one generated file for each folder, in the build tree.
        built = self.scratch / "deps/holdfast-build"
        folders = {file.relative_to(built).parts[0]
                   for file in commands if file.is_relative_to(built) and file.suffix == ".cxx"}
        self.assertEqual(folders, {"protocol", "actors"})
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", (build / "CMakeCache.txt").read_text())
        self.call("cmake", "--install", build, "--prefix", self.scratch / "prefix")
        self.assertFalse((self.scratch / "prefix").exists())

    def test_a_project_builds_the_library_alone_from_a_git_url(self):
        consumer = self.write_consumer(example("cmake", "find_package").replace(
            "find_package(holdfast REQUIRED)\n", example("cmake", "FetchContent")))
        fetching = (f"-DHOLDFAST_URL={self.publish_working_tree()}",
                    f"-DFETCHCONTENT_BASE_DIR={self.scratch / 'deps'}")
        self.environment.pop("CXXFLAGS", None)
        self.configure(consumer, consumer / "build", *fetching, "-DCMAKE_EXPORT_COMPILE_COMMANDS=1")
        self.check_that_the_parent_is_left_alone(consumer / "build")

        # From here the clone's files have the relative paths that ccache knows them by.
        build = self.scratch / "deps/holdfast-src/build"
        self.configure(consumer, build, *fetching, "-DFETCHCONTENT_FULLY_DISCONNECTED=ON",
                       f"-DCMAKE_CXX_FLAGS={os.environ['HOLDFAST_FLAGS']}",
                       f"-DHOLDFAST_WERROR={os.environ['HOLDFAST_WERROR']}",
                       f"-DCMAKE_CXX_COMPILER_LAUNCHER={shutil.which('ccache') or ''}")
        self.check_consumer(build)
