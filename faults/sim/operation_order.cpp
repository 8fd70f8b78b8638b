#include "faults/sim/operation_order.hpp"

#include "faults/scenario/prng.hpp"
#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"

#include <algorithm>

namespace holdfast::faults {

std::string wire_kind(const Step& step) {
  return std::string(step.replaces_kernel() ? "load"
                                            : step_names()[static_cast<std::size_t>(step.kind)]);
}

std::string model_arguments(const History& history, StepIndex step) {
  return json_text({{"name", history.steps[step].cargo.name}, {"step", step}});
}

std::string cargo_bytes(const History& history, StepIndex step) {
  const Cargo& cargo = history.steps[step].cargo;
  std::string bytes = cargo.text;
  bytes.resize(std::max(cargo.bytes, bytes.size()), '.');
  if (history.steps[step].kind == Step::Kind::set) {
    return json_string(bytes);
  }
  Prng prng(step);
  std::uint64_t bits = 0;
  for (char& byte : bytes) {
    bits = bits > 0xff ? bits >> 8U : prng.bits();
    byte = static_cast<char>(bits);
  }
  return bytes;
}

OperationOrder read_operation_order(std::string_view document) {
  const JsonFields json(document);
  const nlohmann::json& arguments = json.tree().at("arguments");
  const std::string name = json.text("kind");
  const auto kind = std::ranges::find(step_names(), name == "load" ? "restore" : name);
  if (kind == step_names().end()) {
    throw std::logic_error("the model knows no operation " + name);
  }
  OperationOrder order{.kind = static_cast<Step::Kind>(kind - step_names().begin()),
                       .name = arguments.value("name", ""),
                       .serial = json.count("serial"),
                       .after = {json.count("after")},
                       .patience = json.seconds("patience"),
                       .idle_timeout = json.seconds("idle_timeout")};
  if (arguments.contains("step")) {
    order.step = arguments.at("step").get<StepIndex>();
  }
  if (json.has("checkpoint")) {
    order.checkpoint = json.tree().at("checkpoint").at("id");
  }
  if (name == "restore") {
    order.holder = {arguments.at("kernel"), arguments.at("ended"),
                    arguments.value("values", std::uint64_t{0}), arguments.value("clean", false)};
  }
  return order;
}

} // namespace holdfast::faults
