#include "faults/soak/parts.hpp"

#include <array>
#include <iomanip>
#include <sstream>

namespace holdfast::soak {

void Findings::note(const std::string& text) {
  out_ << "          " << text << std::endl;
}

void Findings::check(bool held, const std::string& claim) {
  all_held_ = all_held_ && held;
  out_ << (held ? "  ok      " : "  FAILED  ") << claim << std::endl;
}

void Findings::check_figure(bool held, const std::string& claim, const std::string& figure) {
  if (judges_figures_) {
    check(held, claim + ": " + figure);
  } else {
    note("not judged whether " + claim + ": " + figure);
  }
}

void Answers::add(bool right, const Result& result) {
  constexpr std::size_t shown_bytes = 800;
  ++count_;
  if (!right && wrong_++ == 0) {
    first_wrong_ = to_json(result).substr(0, shown_bytes);
  }
}

void Answers::report(Findings& findings, const std::string& claim) const {
  findings.check(count_ > 0 && wrong_ == 0,
                 claim + ": " + std::to_string(count_ - wrong_) + " of " + std::to_string(count_));
  if (wrong_ > 0) {
    findings.note("the first that did not: " + first_wrong_);
  }
}

std::string amount(double number, std::string_view unit) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(number < 10 ? 2 : 1) << number << ' ' << unit;
  return text.str();
}

std::span<const Part> parts() {
  using enum BackendKind;
  static constexpr auto all = std::to_array<Part>({
      {"kernels", [](auto& plan, auto& findings) { many_kernels(local, plan, findings); }},
      {"kernels-ssh", [](auto& plan, auto& findings) { many_kernels(ssh, plan, findings); }},
      {"descriptors", few_descriptors},
      {"cells", many_cells},
      {"numbers", long_cell_numbers},
      {"neighbours", [](auto& plan, auto& findings) { bad_neighbours(local, plan, findings); }},
      {"neighbours-ssh", [](auto& plan, auto& findings) { bad_neighbours(ssh, plan, findings); }},
      {"faults-ssh", [](auto& plan, auto& findings) { random_faults(ssh, plan, findings); }},
      {"faults-docker", [](auto& plan, auto& findings) { random_faults(docker, plan, findings); }},
  });
  return all;
}

} // namespace holdfast::soak
