#include "faults/scenario/shrinker.hpp"

#include "faults/scenario/called_places.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

/// Hands out the cuts of one scenario. Only the wanted ones are built: a long scenario has many.
class Cuts {
public:
  /// `take` returns true once it has had enough.
  Cuts(const Scenario& whole, std::size_t skip, std::function<bool(Scenario)> take)
      : whole_(whole), skip_(skip), take_(std::move(take)) {}

  /// Returns the number of the cut that was enough.
  std::optional<std::size_t> offer_all() {
    cut_steps();
    for (std::size_t index = 0; index < whole_.steps.size(); ++index) {
      cut_lists(index);
      cut_options(index);
    }
    cut_settings();
    return enough_ ? std::optional(offered_ - 1) : std::nullopt;
  }

private:
  template <class Change> void offer(Change change) {
    if (!enough_ && offered_++ >= skip_) {
      Scenario simpler = whole_;
      change(simpler);
      drop_stray_aims(simpler);
      enough_ = take_(std::move(simpler));
    }
  }

  /// `field` finds the same value in any copy of the scenario.
  template <class Field, class Value> void offer_plain(Field field, const Value& plain) {
    if (field(whole_) != plain) {
      offer([&](Scenario& simpler) { field(simpler) = plain; });
    }
  }

  void cut_steps() {
    const auto size = std::ssize(whole_.steps);
    for (auto length = size / 2; length > 0; length /= 2) {
      for (std::ptrdiff_t from = 0; from < size; from += length) {
        offer([&](Scenario& simpler) {
          const auto begin = simpler.steps.begin();
          simpler.steps.erase(begin + from, begin + std::min(size, from + length));
        });
      }
    }
  }

  void cut_lists(std::size_t index) {
    const Step& step = whole_.steps[index];
    for (std::ptrdiff_t fault = 0; fault < std::ssize(step.during); ++fault) {
      offer([&](Scenario& simpler) {
        auto& during = simpler.steps[index].during;
        during.erase(during.begin() + fault);
      });
    }
    for (std::ptrdiff_t action = 0; action < std::ssize(step.actions); ++action) {
      offer([&](Scenario& simpler) {
        Step& cell = simpler.steps[index];
        cell.actions.erase(cell.actions.begin() + action);
        const auto called = tools_called_by(cell.actions);
        std::erase_if(cell.request.tools, [&](const Tool& tool) {
          return std::ranges::count(called, tool.name, &Tool::name) == 0;
        });
      });
    }
  }

  void cut_options(std::size_t index) {
    const auto of_step = [index](auto member) {
      return [=](auto& scenario) -> auto& {
        return scenario.steps[index].*member;
      };
    };
    const auto of_request = [index](auto member) {
      return [=](auto& scenario) -> auto& {
        return scenario.steps[index].request.*member;
      };
    };
    offer_plain(of_step(&Step::background), false);
    offer_plain(of_step(&Step::stream), false);
    offer_plain(of_step(&Step::host), std::size_t{1});
    offer_plain(of_request(&CellRequest::reset), false);
    offer_plain(of_request(&CellRequest::wait), std::nullopt);
    offer_plain(of_request(&CellRequest::timeout), std::nullopt);
    offer_plain(of_request(&CellRequest::on_unreachable), std::nullopt);
  }

  void cut_settings() {
    const Settings plain = default_settings();
    const auto reset = [&](auto member) {
      offer_plain(
          [=](auto& scenario) -> auto& { return scenario.settings.*member; }, plain.*member);
    };
    reset(&Settings::backend);
    reset(&Settings::wire);
    reset(&Settings::timeout);
    reset(&Settings::on_timeout);
    reset(&Settings::idle_timeout);
    reset(&Settings::connect_timeout);
    reset(&Settings::reconnect_grace);
    reset(&Settings::on_unreachable);
    reset(&Settings::max_kernels);
    reset(&Settings::max_tool_calls);
  }

  const Scenario& whole_;
  std::size_t skip_;
  std::function<bool(Scenario)> take_;
  std::size_t offered_ = 0;
  bool enough_ = false;
};

} // namespace

std::vector<Scenario> simpler_scenarios(const Scenario& scenario) {
  std::vector<Scenario> all;
  Cuts(scenario, 0, [&](Scenario simpler) {
    all.push_back(std::move(simpler));
    return false;
  }).offer_all();
  return all;
}

Scenario shrink(Scenario scenario, const std::function<bool(Scenario&)>& still_fails) {
  // After a cut that worked, go on from there; stop after a whole pass in which none did.
  for (std::size_t skip = 0;;) {
    Scenario found;
    const auto cut = Cuts(scenario, skip, [&](Scenario simpler) {
                       found = std::move(simpler);
                       return still_fails(found);
                     }).offer_all();
    if (cut) {
      scenario = std::move(found);
    } else if (skip == 0) {
      return scenario;
    }
    skip = cut.value_or(0);
  }
}

} // namespace holdfast::faults
