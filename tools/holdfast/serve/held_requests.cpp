#include "tools/holdfast/serve/held_requests.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::cli {

void HeldRequests::add(const Owner& owner, std::string id, std::function<void()> send,
                       CellRequest* cell) {
  const auto [queue, is_new] = queues_.try_emplace(owner);
  queue->second.push_back({std::move(id), std::move(send), cell, nullptr});
  if (is_new) {
    advance(queue);
  }
}

void HeldRequests::advance(Queues::iterator queue) {
  for (auto& requests = queue->second; !requests.empty(); requests.pop_front()) {
    Held& first = requests.front();
    if (CellRequest* cell = std::exchange(first.cell, nullptr)) {
      first.wait = servers_.wait_for_lists(*cell, [this, queue] { advance(queue); });
      if (first.wait) {
        return;
      }
    }
    first.send();
  }
  queues_.erase(queue);
}

void HeldRequests::release_session(const Owner& owner) {
  release_if([&](const auto& queue) { return owner.covers(queue.first); });
}

void HeldRequests::release_request(std::string_view id) {
  release_if(
      [&](const auto& queue) { return std::ranges::count(queue.second, id, &Held::id) != 0; });
}

void HeldRequests::release_if(const std::function<bool(const Queues::value_type&)>& wanted) {
  for (auto next = queues_.begin(); next != queues_.end();) {
    const auto queue = next++;
    if (wanted(*queue)) {
      for (Held& held : queue->second) {
        held.cell = nullptr;
      }
      advance(queue);
    }
  }
}

} // namespace holdfast::cli
