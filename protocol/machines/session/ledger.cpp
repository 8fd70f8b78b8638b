#include "protocol/machines/session/ledger.hpp"

#include "protocol/model/limits.hpp"
#include "protocol/text/captured_text.hpp"

#include <utility>

namespace holdfast {
namespace {

// Stands for a stored text that must be overwritten or removed.
constexpr std::string_view damaged_text = "damaged";
constexpr const char* close_suffix = "-c";

} // namespace

Ledger::Ledger(Services& services, const Target& target)
    : services_(services), target_(target), key_(record_key(target)), record_{.target = target} {}

bool Ledger::try_lock() {
  in_line_ = true;
  locked_ = services_.records().try_lock(key_);
  return locked_;
}

void Ledger::unlock() {
  if (std::exchange(in_line_, false)) {
    services_.records().unlock(key_);
  }
  if (std::exchange(announcing_, false)) {
    services_.records().unlock(key_ + close_suffix);
  }
  locked_ = false;
}

void Ledger::announce_close() {
  announcing_ = true;
  contend_for_close_lock();
}

bool Ledger::close_announced() {
  const bool announced = contend_for_close_lock();
  services_.records().unlock(key_ + close_suffix);
  return announced;
}

bool Ledger::contend_for_close_lock() {
  try {
    return !services_.records().try_lock(key_ + close_suffix);
  } catch (const StoreError& error) {
    services_.warn(clean_text(error.what(), {}, limits::message_bytes));
    return false;
  }
}

bool Ledger::load() {
  std::string text = services_.records().read(key_);
  text.erase(text.find_last_not_of(" \n") + 1);
  if (text == text_) {
    return false;
  }
  Record record = text.empty() ? Record{.target = target_} : parse_record(text);
  if (record.target != target_) {
    throw RecordError("it belongs to another session or backend", false);
  }
  record_ = std::move(record);
  unsaved_.reset();
  text_ = std::move(text);
  return true;
}

std::optional<Record> Ledger::peek() const {
  try {
    Record record = parse_record(services_.records().read(key_));
    return record.target == target_ ? std::optional(std::move(record)) : std::nullopt;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

void Ledger::start_afresh() {
  record_ = {.target = target_};
  text_ = damaged_text;
  unsaved_.reset();
}

void Ledger::save() {
  const bool spent = !record_.kernel && record_.news.empty() && record_.retired.empty() &&
                     record_.busy_until == WallTime{} &&
                     (record_.closed || record_.cells == CellNumber{});
  std::string text = spent ? std::string{} : record_text(record_);
  if (text != text_) {
    services_.records().write(key_, text);
    text_ = std::move(text);
  }
  unsaved_.reset();
}

void Ledger::try_save() {
  try {
    save();
  } catch (const StoreError& error) {
    services_.warn(clean_text(error.what(), {}, limits::message_bytes));
    unsaved_ = record_;
  }
}

void Ledger::roll_back() {
  if (unsaved_) {
    record_ = *unsaved_;
    return;
  }
  if (text_ == damaged_text) {
    text_.clear();
  }
  record_ = text_.empty() ? Record{.target = target_} : parse_record(text_);
}

void Ledger::retire_kernel() {
  record_.pending.reset();
  if (!record_.kernel) {
    return;
  }
  if (record_.retired.size() >= limits::retired_kernels) {
    record_.retired.erase(record_.retired.begin());
  }
  record_.retired.push_back(std::move(record_.kernel->handle));
  record_.kernel.reset();
}

} // namespace holdfast
