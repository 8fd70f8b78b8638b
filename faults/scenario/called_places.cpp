#include "faults/scenario/called_places.hpp"

#include "protocol/schema/wording.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

std::string unknown(std::string_view what, std::string_view name,
                    const std::vector<std::string_view>& known) {
  const std::string guess = did_you_mean(name, known);
  return "no call names the " + std::string(what) + " " + in_quotes(name) +
         (guess.empty() && !known.empty() ? "; one that is called is " + in_quotes(known.front())
                                          : guess);
}

} // namespace

CalledPlaces::CalledPlaces(const Scenario& scenario) : scenario_(scenario) {
  for (const Step& step : scenario.steps) {
    if (step.is_call()) {
      Names& children = sessions_[step.place.owner.session];
      if (const auto& child = step.place.owner.child) {
        children.insert(*child);
      }
      backends_.insert(backend_of(step.place));
    }
  }
}

std::string_view CalledPlaces::backend_of(const Place& place) const {
  return place.backend ? place.backend->uri : scenario_.settings.backend.uri;
}

bool CalledPlaces::has(const Place& place) const {
  const auto session = sessions_.find(place.owner.session);
  return session != sessions_.end() && backends_.contains(backend_of(place)) &&
         (!place.owner.child || session->second.contains(*place.owner.child));
}

std::string CalledPlaces::complaint(const Place& place) const {
  const auto session = sessions_.find(place.owner.session);
  if (session == sessions_.end()) {
    std::vector<std::string_view> known;
    std::ranges::transform(sessions_, std::back_inserter(known),
                           [](const auto& entry) { return entry.first; });
    return unknown("session", place.owner.session, known);
  }
  const Names& children = session->second;
  if (place.owner.child && !children.contains(*place.owner.child)) {
    return unknown("child", *place.owner.child, {children.begin(), children.end()});
  }
  return unknown("backend", backend_of(place), {backends_.begin(), backends_.end()});
}

void drop_stray_aims(Scenario& scenario) {
  const CalledPlaces called(scenario);
  const auto drop = [&](Fault& fault) {
    if (fault.place && !called.has(*fault.place)) {
      fault.place.reset();
    }
  };
  for (Step& step : scenario.steps) {
    drop(step.fault);
    std::ranges::for_each(step.during, drop);
  }
}

} // namespace holdfast::faults
