#include "actors/platform/operations/file_calls.hpp"
#include "actors/platform/operations/memory_data.hpp"
#include "actors/platform/operations/operations.hpp"
#include "actors/platform/operations/saved_file.hpp"
#include "actors/platform/operations/saved_format.hpp"
#include "actors/session/restore_report.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/checkpoint_json.hpp"

#include <algorithm>

#include <sys/stat.h>

namespace holdfast {
namespace {

constexpr const char* kernels_copy = "the kernel's copy of its variables";

template <class Work> auto on_saved_file(const char* action, const std::string& path, Work work) {
  try {
    return work();
  } catch (const std::system_error& error) {
    throw file_error(action, path, error);
  }
}

/// The host's end of a save.
class SaveData final : public OperationData {
public:
  explicit SaveData(HostPath path) : path_(std::move(path)) {}

  std::string read(std::size_t /*most*/) override { return {}; }

  void write(std::string_view bytes) override {
    check_.add(bytes);
    on_saved_file("write", path_.written(),
                  [&] { (file_ ? *file_ : file_.emplace(path_)).write(bytes); });
  }

  void commit() override {
    check_.finish();
    on_saved_file("write", path_.written(), [&] { file_->commit(check_.contents().names); });
    file_.reset();
  }

  void discard() override { file_.reset(); }

  [[nodiscard]] const SavedFileCheck& check() const { return check_; }

private:
  HostPath path_;
  SavedFileCheck check_{kernels_copy};
  std::optional<NewSavedFile> file_;
};

/// The host's end of a fork's first half, which keeps the parent's variables for the second.
class ForkData final : public OperationData {
public:
  explicit ForkData(std::string folder) : folder_(std::move(folder)) {}

  std::string read(std::size_t /*most*/) override { return {}; }

  void write(std::string_view bytes) override {
    check_.add(bytes);
    on_saved_file("hold the variables in", folder_, [&] {
      if (!file_) {
        file_ = open_nameless_file(folder_);
      }
      write_all(file_, bytes);
    });
  }

  void commit() override { check_.finish(); }
  void discard() override { file_.reset(); }

  Fd take_file() { return std::move(file_); }

private:
  std::string folder_;
  SavedFileCheck check_{kernels_copy};
  Fd file_;
};

/// The host's end of a load: a saved file goes out, and what became of its names comes back.
class LoadData final : public MemoryData {
public:
  LoadData(std::string path, std::string subject, std::function<Fd()> open)
      : MemoryData(
            {}, limits::document_bytes,
            [this](const std::string& output) { loaded_ = read_restored(JsonFields(output)); }),
        path_(std::move(path)), open_(std::move(open)), check_(std::move(subject)) {}

  std::string read(std::size_t most) override {
    return on_saved_file("read", path_, [&] {
      const bool is_first = !file_;
      if (is_first) {
        file_ = open_();
      }
      std::string piece = read_at(file_, check_.size(), most);
      check_.add(piece);
      if (piece.size() < most) {
        check_.finish();
      } else if (is_first) {
        check_length();
      }
      return piece;
    });
  }

  /// The names that the save left out are lost to the new kernel too.
  [[nodiscard]] Loaded loaded(const Secrets& secrets) const {
    Loaded all{loaded_.names, loaded_.lost};
    for (const LostName& lost : check_.contents().lost) {
      if (all.lost.size() < limits::lost_names &&
          std::ranges::find(all.lost, lost.name, &LostName::name) == all.lost.end()) {
        all.lost.push_back(lost);
      }
    }
    clean_lost_names(all.lost, secrets);
    return all;
  }

private:
  /// A file that was cut short is refused before any of it is sent.
  void check_length() const {
    struct stat status {};
    checked(::fstat(file_.get(), &status));
    const auto size = static_cast<std::uint64_t>(status.st_size);
    const std::uint64_t start = size - std::min<std::uint64_t>(size, saved_ending_bytes);
    check_.check_length(read_at(file_, start, saved_ending_bytes), size);
  }

  std::string path_;
  std::function<Fd()> open_;
  SavedFileCheck check_;
  Fd file_;
  Restored loaded_;
};

OperationRequest save_request(Target target, std::shared_ptr<OperationData> data) {
  return {.target = std::move(target),
          .kind = "save",
          .data = std::move(data),
          .use = VariableUse::saves};
}

Operation<Loaded> load_operation(Target target, const std::shared_ptr<LoadData>& data) {
  return {.request = {.target = std::move(target),
                      .kind = "load",
                      .data = data,
                      .has_input = true,
                      .sets_variables = true,
                      .use = VariableUse::replaces},
          .answer = [data](const OperationResult& result) {
            return OperationAnswer<Loaded>{.failure = result.failure,
                                           .loss = pending_loss(result),
                                           .value = result.failure ? Loaded{}
                                                                   : data->loaded(result.secrets)};
          }};
}

} // namespace

Operation<Saved> save_operation(Target target, const std::string& to) {
  check_transfer_path("to", to);
  const auto data = std::make_shared<SaveData>(HostPath(to, std::nullopt));
  return {save_request(std::move(target), data), [data](const OperationResult& result) {
            OperationAnswer<Saved> answer{.failure = result.failure, .loss = pending_loss(result)};
            if (!answer.failure) {
              const SavedFileCheck& file = data->check();
              answer.value = {file.contents().names, file.size(), file.contents().lost};
              clean_lost_names(answer.value.lost, result.secrets);
            }
            return answer;
          }};
}

Operation<Loaded> restore_operation(Target target, const std::string& from) {
  check_transfer_path("from", from);
  const auto open = [path = HostPath(from, std::nullopt)] { return open_saved_file(path); };
  return load_operation(std::move(target),
                        std::make_shared<LoadData>(from, on_the_host(from), open));
}

Operation<Loaded> copy_operation(Target from, Target to, const std::string& folder) {
  const auto held = std::make_shared<ForkData>(folder);
  Operation<Loaded> load = load_operation(
      std::move(to),
      std::make_shared<LoadData>(folder, kernels_copy, [held] { return held->take_file(); }));
  OperationRequest save = save_request(std::move(from), held);
  save.next = std::make_shared<const OperationRequest>(std::move(load.request));
  return {std::move(save), std::move(load.answer)};
}

Operation<Loaded> fork_operation(Target child, const std::string& folder) {
  Target parent = child;
  parent.owner.child.reset();
  return copy_operation(std::move(parent), std::move(child), folder);
}

OperationRequest with_one_kernel_place(OperationRequest request) {
  if (request.next) {
    OperationRequest next = *request.next;
    next.python = request.python;
    next.cwd = request.cwd;
    next.caller_cwd = request.caller_cwd;
    request.next = std::make_shared<const OperationRequest>(std::move(next));
  }
  return request;
}

} // namespace holdfast
