#include "faults/sim/cell_order.hpp"

#include "protocol/base/json_view.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>

namespace holdfast::faults {
namespace {

std::string inflated(std::string_view document) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  // Deflating shrinks a text to a 1,032nd at best.
  std::string text(document.size() * 1032, '\0');
  std::size_t size = 0;
  if (libdeflate_zlib_decompress(decompressor.get(), document.data(), document.size(), text.data(),
                                 text.size(), &size) != LIBDEFLATE_SUCCESS) {
    throw std::logic_error("a cell's document is neither JSON nor deflated");
  }
  text.resize(size);
  return text;
}

} // namespace

std::string model_code(const History& history, StepIndex step) {
  std::string code = std::to_string(step);
  for (const Action& action : history.steps[step].actions) {
    code.append(action.kind == Action::Kind::pad ? action.count : 0, ' ');
  }
  return code;
}

CellOrder read_order(const History& history, std::string_view document) {
  const std::string text = document.starts_with('{') ? std::string(document) : inflated(document);
  // A view, because the document holds tool data, and up to megabytes of padding.
  const auto members = JsonView::parse(text).members();
  const auto find = [&](std::string_view key) {
    const auto found = std::ranges::find(members, key, &JsonView::Member::first);
    const bool given = found != members.end() && found->second.kind() != JsonView::Kind::null;
    return given ? std::optional(found->second) : std::nullopt;
  };
  const std::string code = find("code").value().string();
  CellOrder order{std::stoul(code), find("token").value().string(),
                  from_seconds(find("timeout").value().number()),
                  find("on_timeout").value().string() == "interrupt"};
  if (const auto idle_timeout = find("idle_timeout")) {
    order.idle_timeout = from_seconds(idle_timeout->number());
  }
  if (const auto patience = find("patience")) {
    order.patience = from_seconds(patience->number());
  }
  if (const auto cwd = find("cwd")) {
    order.cwd = cwd->string();
  }
  if (const auto checkpoint = find("checkpoint")) {
    const auto terms = checkpoint->members();
    order.checkpoint = std::ranges::find(terms, "id", &JsonView::Member::first)->second.string();
  }
  if (code != model_code(history, order.step)) {
    throw std::logic_error("a cell's code was changed on its way");
  }
  return order;
}

} // namespace holdfast::faults
