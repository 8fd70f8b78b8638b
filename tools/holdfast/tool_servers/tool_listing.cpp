#include "tools/holdfast/tool_servers/tool_listing.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/base/usage_error.hpp"
#include "tools/holdfast/tool_servers/tool_data.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

/// Ends a list that goes round in circles. Real ones have a few pages.
constexpr std::size_t most_pages = 1000;
/// The tools travel with every cell. The largest real servers list a few hundred kilobytes.
constexpr std::size_t most_listed_bytes = 2 * limits::mib;

} // namespace

std::optional<std::string> ToolListing::add_page(JsonView page) {
  const auto tools = member_of_kind(page, "tools", JsonView::Kind::array);
  if (!tools) {
    throw UsageError("its answer has no array 'tools'");
  }
  for (const JsonView tool : tools->items()) {
    add_tool(tool);
  }
  const auto cursor = member_of_kind(page, "nextCursor", JsonView::Kind::string);
  if (!cursor || cursor->string().empty()) {
    return std::nullopt;
  }
  if (++pages_ == most_pages) {
    throw UsageError("the list has not ended after " + std::to_string(most_pages) + " pages");
  }
  return std::string(cursor->raw());
}

void ToolListing::add_tool(JsonView tool) {
  const auto spelled = member_of_kind(tool, "name", JsonView::Kind::string);
  const std::string name = spelled ? spelled->exact_string().value_or("") : "";
  const bool usable =
      !name.empty() && name.size() <= limits::word_bytes && name.find('\0') == name.npos;
  const bool offered = entry_.offers_all() || std::ranges::count(entry_.tools, name) != 0;
  if (!usable || !offered || !names_.insert(name).second) {
    return;
  }
  const auto description = member_of_kind(tool, "description", JsonView::Kind::string);
  const auto schema = member_of_kind(tool, "inputSchema", JsonView::Kind::object);
  const Tool& kept = tools_.emplace_back(Tool{name, description ? description->string() : "",
                                              std::string(schema ? schema->raw() : "{}")});
  bytes_ += name.size() + kept.description.size() + kept.parameters.size();
  if (bytes_ > most_listed_bytes) {
    throw UsageError("they take more than the limit of " +
                     std::to_string(most_listed_bytes / limits::mib) +
                     " MiB; name fewer in the config's 'tools'");
  }
}

} // namespace holdfast::cli
