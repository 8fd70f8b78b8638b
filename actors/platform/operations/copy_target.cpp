#include "actors/platform/operations/copy_target.hpp"

#include "actors/platform/operations/archive_entry.hpp"
#include "actors/platform/operations/file_calls.hpp"
#include "protocol/schema/wording.hpp"

namespace holdfast {
namespace {

/// A backend that could choose any name could write to `.ssh`, or into a project beside the copy.
std::string name_for_copy(const CopySource& source, const HostPath::Reached& within) {
  if (auto spelled = own_name(source.path)) {
    return std::move(*spelled);
  }
  const std::string& name = source.told_name;
  if (name == source.path && is_downward_path(name)) {
    // It begins with `~`, but is nobody's home.
    return name;
  }
  const std::string advice = "; give the copy of " + in_quotes(source.path) + " a name of its own";
  if (!source.is_folder || !is_downward_path(name) || name.find('/') != std::string::npos ||
      name.starts_with('.')) {
    throw OperationDataError("bad_name",
                             "the backend may not call the copy " + in_quotes(name) + advice);
  }
  if (within.rest.empty() && is_taken(within.folder.get(), name)) {
    throw OperationDataError("exists", on_the_host(name) + " exists" + advice);
  }
  return name;
}

} // namespace

CopyTarget find_copy_target(const HostPath& to, const CopySource& source) {
  HostPath::Reached reached = to.follow();
  CopyTarget target{.name = ".", .shown = to.written()};
  if (to.can_only_be_a_folder() ||
      (reached.rest.empty() && (!source.is_folder || to.is_common_folder(reached.folder)))) {
    target.name = name_for_copy(source, reached);
    target.shown = join_path(to.written() == "." ? "" : to.written(), target.name);
  } else if (!reached.rest.empty()) {
    // A link in the last name is replaced and not written through, as a download may have left it.
    reached = to.follow_to_parent();
    target.name = to.name();
  }
  target.folder = std::move(reached.folder);
  target.missing = std::move(reached.rest);
  if (!target.missing.empty()) {
    if (is_taken(target.folder.get(), target.missing.front())) {
      throw std::system_error(ENOTDIR, std::generic_category());
    }
  } else if (Fd existing = enter_folder(target.folder.get(), target.name);
             existing && source.is_folder) {
    // Staging in it also works where it is a mount point, or its parent is not ours.
    target.folder = std::move(existing);
    target.name = ".";
  }
  return target;
}

} // namespace holdfast
