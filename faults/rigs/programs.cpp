#include "faults/rigs/programs.hpp"

#include "actors/platform/io/nonblocking_writer.hpp"
#include "actors/platform/io/streams.hpp"

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include <poll.h>
#include <sys/wait.h>

namespace holdfast::rigs {
namespace {

using namespace std::chrono_literals;

void collect(Fd& pipe, std::string& text) {
  if (const auto bytes = read_some(pipe.get())) {
    text += *bytes;
  } else {
    pipe.reset();
  }
}

} // namespace

Program::Program(const Argv& argv, const EnvironmentChanges& environment) : name_(argv.at(0)) {
  prepare_host_process();
  try {
    process_ = spawn(argv, environment);
  } catch (const std::system_error& error) {
    throw Unavailable("can't run " + name_ + ": " + error.what());
  }
}

Program::~Program() {
  if (process_.pid != 0) {
    signal(SIGKILL);
    ::waitpid(process_.pid, nullptr, 0);
  }
}

void Program::write(std::string_view bytes) {
  unsent_ += bytes;
  wait_until(name_ + " reads its input", [&] {
    try {
      while (!unsent_.empty() && pump(0ms) && is_ready(process_.input.get(), POLLOUT)) {
        unsent_.erase(0, NonblockingWriter(process_.input.get()).write(unsent_));
      }
    } catch (const std::system_error&) {
      unsent_.clear(); // It has stopped reading, and its exit will say why.
    }
    return unsent_.empty() || !process_.output;
  });
}

bool Program::pump(std::chrono::milliseconds wait) {
  std::array<pollfd, 2> pipes{{{process_.output.get(), POLLIN}, {process_.errors.get(), POLLIN}}};
  ::poll(pipes.data(), pipes.size(), process_.output ? static_cast<int>(wait.count()) : 0);
  collect(process_.output, collected_.output);
  collect(process_.errors, collected_.errors);
  return static_cast<bool>(process_.output);
}

Finished Program::finish() {
  process_.input.reset();
  int status = 0;
  wait_until(name_ + " exits", [&] {
    return !pump(100ms) && (process_.pid == 0 || ::waitpid(process_.pid, &status, WNOHANG) != 0);
  });
  if (std::exchange(process_.pid, 0) != 0) {
    collected_.code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }
  pump(0ms);
  return collected_;
}

void Program::signal(int number) const {
  if (process_.pid != 0) {
    ::kill(process_.pid, number);
  }
}

Finished run(const Argv& argv, std::string_view input, const EnvironmentChanges& environment) {
  Program program(argv, environment);
  program.write(input);
  return program.finish();
}

std::string output_of(const Argv& argv, const EnvironmentChanges& environment) {
  auto finished = run(argv, {}, environment);
  if (finished.code != 0) {
    throw std::runtime_error(argv.at(0) + " exited with " + std::to_string(finished.code) + ": " +
                             finished.errors);
  }
  return std::move(finished.output);
}

std::optional<std::filesystem::path> find_program(std::string_view name) {
  const char* const path = std::getenv("PATH");
  std::istringstream directories(std::string(path != nullptr ? path : "") + ":/usr/sbin:/sbin");
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (auto program = std::filesystem::path(directory) / name;
        program.is_absolute() && ::access(program.c_str(), X_OK) == 0) {
      return program;
    }
  }
  return std::nullopt;
}

std::string system_python() {
  constexpr const char* usual = "/usr/bin/python3";
  return ::access(usual, X_OK) == 0 ? usual : find_program("python3").value_or("python3").string();
}

void wait_until(const std::string& what, const std::function<bool()>& happened) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!happened()) {
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("gave up waiting until " + what);
    }
    std::this_thread::sleep_for(2ms);
  }
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text).flush()) {
    throw std::runtime_error("can't write " + path.string());
  }
}

} // namespace holdfast::rigs
