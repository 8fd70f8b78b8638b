#include "faults/play/call_tracker.hpp"

#include "protocol/base/json_tree.hpp"

namespace holdfast::faults {

Call& CallTracker::next_unnamed(HostLife host) {
  Call& call = history_.calls.at(unnamed_[host].front());
  unnamed_[host].pop_front();
  return call;
}

void CallTracker::follow_cell(HostLife host, const Event& event, Instant when) {
  if (event.what == "cell_received") {
    (by_cell_id_[event.cell] = &next_unnamed(host))->cell_id = event.cell;
  } else if (event.what == "turn_began") {
    by_cell_id_.at(event.cell)->turns.push_back(when);
  } else if (event.what == "cell_settled") {
    // A `wait` on a later host settles the same cell again.
    const auto found = by_cell_id_.find(event.cell);
    if (found != by_cell_id_.end() && !found->second->settled && host == found->second->host) {
      found->second->settled = when;
    }
  }
}

const Call* CallTracker::follow(HostLife host, const Event& event, Instant when) {
  if (event.what != "operation_received" && event.what != "operation_began") {
    follow_cell(host, event, when);
    return nullptr;
  }
  Call*& call = by_operation_id_[{host, std::get<std::int64_t>(event.facts.front().second)}];
  if (call == nullptr) {
    call = &next_unnamed(host);
  } else if (event.what == "operation_began") {
    (call->awaits_source ? history_.calls.at(*call->source) : *call).turns.push_back(when);
  } else {
    // Both halves of a fork have one id.
    call->awaits_source = false;
    call->made = when;
    return call;
  }
  return nullptr;
}

void note_answer(Call& call, const OperationResult& result, std::string_view value) {
  constexpr std::size_t longest_value = 200;
  if (call.operated) {
    return;
  }
  call.operated = result;
  Json reply = json_object();
  if (result.failure) {
    reply["error_code"] = result.failure->code;
  } else if (const Json json = Json::parse(value, nullptr, false); json.contains("names")) {
    for (const Json& lost : json.at("lost")) {
      call.lost_names.insert(lost.at("name").get<std::string>());
    }
    reply["names"] = json.at("names");
    reply["lost"] = call.lost_names;
  } else if (!value.empty() && value.size() <= longest_value) {
    reply["value"] = json;
  }
  reply["state_lost"] = result.lost.has_value();
  call.reply = json_text(reply);
}

} // namespace holdfast::faults
