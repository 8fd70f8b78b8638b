#include "actors/platform/operations/archive_reader.hpp"
#include "actors/platform/operations/archive_writer.hpp"
#include "actors/platform/operations/memory_data.hpp"
#include "actors/platform/operations/operations.hpp"
#include "actors/platform/operations/path_json.hpp"
#include "protocol/base/json_fields.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"

namespace holdfast {
namespace {

/// The host's end of an upload: an archive goes out, and the copy's path comes back.
class UploadData final : public MemoryData {
public:
  explicit UploadData(ArchiveWriter writer)
      : MemoryData({}, limits::read_bytes,
                   [this](const std::string& output) { path_ = JsonFields(output).text("path"); }),
        writer_(std::move(writer)) {}

  std::string read(std::size_t most) override { return writer_.read(most); }

  [[nodiscard]] const std::string& shown_target() const { return path_; }

private:
  ArchiveWriter writer_;
  std::string path_;
};

void prepare_transfer(Transfer& transfer) {
  check_transfer_path("from", transfer.from);
  check_transfer_path("to", transfer.to.value_or("."));
  if (!transfer.progress) {
    transfer.progress = std::make_shared<TransferProgress>();
  }
}

template <class Data>
auto transfer_answer(std::shared_ptr<Data> data, std::shared_ptr<TransferProgress> progress) {
  return [data = std::move(data), progress = std::move(progress)](const OperationResult& result) {
    if (result.failure) {
      return OperationAnswer<Transferred>{.failure = result.failure};
    }
    const std::string path = clean_text(data->shown_target(), result.secrets, limits::word_bytes);
    return OperationAnswer<Transferred>{
        .value = {.files = progress->files, .bytes = progress->bytes, .path = printable(path)}};
  };
}

} // namespace

Operation<Transferred> upload_operation(Target target, Transfer transfer) {
  prepare_transfer(transfer);
  const HostPath source(transfer.from, transfer.root);
  const std::string name = source.name();
  std::string arguments = with_member("{}", "name", path_to_json(name));
  arguments = with_member(arguments, "to", transfer.to ? path_to_json(*transfer.to) : "null");
  arguments = with_member(arguments, "overwrite", transfer.overwrite ? "true" : "false");
  const auto data = std::make_shared<UploadData>(ArchiveWriter(source, name, transfer.progress));
  return {.request = {.target = std::move(target),
                      .kind = "upload",
                      .arguments = std::move(arguments),
                      .data = data,
                      .has_input = true},
          .answer = transfer_answer(data, transfer.progress)};
}

Operation<Transferred> download_operation(Target target, Transfer transfer) {
  prepare_transfer(transfer);
  const auto data = std::make_shared<ArchiveReader>(
      transfer.from, HostPath(transfer.to.value_or("."), transfer.root), transfer.overwrite,
      transfer.progress);
  return {.request = {.target = std::move(target),
                      .kind = "download",
                      .arguments = with_member("{}", "from", path_to_json(transfer.from)),
                      .data = data},
          .answer = transfer_answer(data, transfer.progress)};
}

} // namespace holdfast
