#pragma once

#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {

// What a kernel says in these tests.

/// The tests' cell always has this number.
inline constexpr std::uint64_t own = 5;

inline Frame hello(const std::string& state = R"("fence":4,"started":4)",
                   const std::string& incarnation = "one") {
  return whole(Verb::hello, R"({"dir":"/tmp/holdfast-1","pid":7,"secrets":[],"capabilities":[],)"
                            R"("incarnation":")" +
                                incarnation + "\"," + state + "}");
}

inline const Frame hello_running = hello(R"("fence":5,"started":5,"token":"token","remaining":90)");
inline const Frame hello_ended = hello(R"("fence":5,"started":5,"token":"token")");
inline const Frame started{Verb::started, {own}, 0, 1};
inline const Frame refused{Verb::refused, {own}};
inline const Frame failed = whole(Verb::failed, R"({"reason":"no such directory"})");

inline Frame gone(const std::string& details = R"("cause":"oom")") {
  return whole(Verb::gone, "{" + details + "}");
}
inline Frame remains(const std::string& token) {
  return whole(Verb::secrets, R"({"secrets":["hunter2"],"token":")" + token + "\"}");
}
inline Frame out(std::uint64_t index) {
  return whole(Verb::out, "text", own, index);
}
inline Frame tool_call(std::uint64_t index) {
  return whole(Verb::call, "{\"id\":1,\"token\":\"token\",\"tool\":\"echo\"}\n{}", own, index);
}
inline Frame finished(std::uint64_t index, const std::string& status = "success") {
  return whole(Verb::finished, R"({"status":")" + status + "\"}", own, index);
}

} // namespace holdfast::fakes
