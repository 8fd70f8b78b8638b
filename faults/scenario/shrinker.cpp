#include "faults/scenario/shrinker.hpp"

#include "faults/scenario/called_places.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::faults {

SimplerScenarios::SimplerScenarios(Scenario whole) : whole_(std::move(whole)) {
  cut_steps();
  for (std::size_t index = 0; index < whole_.steps.size(); ++index) {
    cut_lists(index);
    cut_options(index);
  }
  cut_settings();
}

Scenario SimplerScenarios::at(std::size_t place) const {
  Scenario simpler = whole_;
  cuts_.at(place / schedules_per_cut)(simpler);
  drop_stray_aims(simpler);
  if (const std::size_t schedule = place % schedules_per_cut; schedule > 0) {
    simpler.seed = schedule;
  }
  return simpler;
}

template <class Field, class Value>
void SimplerScenarios::offer_plain(Field field, const Value& plain) {
  if (field(whole_) != plain) {
    cuts_.emplace_back([=](Scenario& simpler) { field(simpler) = plain; });
  }
}

void SimplerScenarios::cut_steps() {
  const auto size = std::ssize(whole_.steps);
  for (auto length = (size + 1) / 2; length > 0; length /= 2) {
    for (std::ptrdiff_t from = 0; from < size; from += length) {
      cuts_.emplace_back([=](Scenario& simpler) {
        const auto begin = simpler.steps.begin();
        simpler.steps.erase(begin + from, begin + std::min(size, from + length));
      });
    }
  }
}

void SimplerScenarios::cut_lists(std::size_t index) {
  const Step& step = whole_.steps[index];
  for (std::ptrdiff_t fault = 0; fault < std::ssize(step.during); ++fault) {
    cuts_.emplace_back([=](Scenario& simpler) {
      auto& during = simpler.steps[index].during;
      during.erase(during.begin() + fault);
    });
  }
  for (std::ptrdiff_t action = 0; action < std::ssize(step.actions); ++action) {
    cuts_.emplace_back([=](Scenario& simpler) {
      Step& cell = simpler.steps[index];
      cell.actions.erase(cell.actions.begin() + action);
      const auto called = tools_called_by(cell.actions);
      std::erase_if(cell.request.tools, [&](const Tool& tool) {
        return std::ranges::count(called, tool.name, &Tool::name) == 0;
      });
    });
  }
}

void SimplerScenarios::cut_options(std::size_t index) {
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
  const auto of_cargo = [index](auto member) {
    return [=](auto& scenario) -> auto& {
      return scenario.steps[index].cargo.*member;
    };
  };
  offer_plain(of_cargo(&Cargo::bytes), std::size_t{0});
  offer_plain(of_cargo(&Cargo::disk), Cargo::Disk::sound);
  offer_plain(of_step(&Step::whole), false);
  offer_plain(of_step(&Step::background), false);
  offer_plain(of_step(&Step::stream), false);
  offer_plain(of_step(&Step::force), false);
  offer_plain(of_step(&Step::host), std::size_t{1});
  offer_plain(of_request(&CellRequest::reset), false);
  offer_plain(of_request(&CellRequest::wait), std::nullopt);
  offer_plain(of_request(&CellRequest::timeout), std::nullopt);
  offer_plain(of_request(&CellRequest::cwd), std::nullopt);
  offer_plain(of_request(&CellRequest::on_unreachable), std::nullopt);
}

void SimplerScenarios::cut_settings() {
  const Settings plain = default_settings();
  const auto reset = [&](auto member) {
    offer_plain(
        [=](auto& scenario) -> auto& { return scenario.settings.*member; }, plain.*member);
  };
  reset(&Settings::backend);
  reset(&Settings::wire);
  reset(&Settings::timeout);
  reset(&Settings::on_timeout);
  reset(&Settings::interrupt_grace);
  reset(&Settings::idle_timeout);
  reset(&Settings::connect_timeout);
  reset(&Settings::reconnect_grace);
  reset(&Settings::on_unreachable);
  reset(&Settings::max_kernels);
  reset(&Settings::max_tool_calls);
  reset(&Settings::checkpoint);
  offer_plain(
      [](auto& scenario) -> auto& { return scenario.hosts_without_checkpoints; },
      std::set<std::size_t>{});
}

Scenario shrink(Scenario scenario, const std::function<bool(const Scenario&)>& still_fails) {
  // After a cut that worked, go on from there; stop after a whole pass in which none did.
  for (std::size_t from = 0;;) {
    const SimplerScenarios simpler(scenario);
    std::size_t place = from;
    while (place < simpler.size() && !still_fails(simpler.at(place))) {
      ++place;
    }
    if (place < simpler.size()) {
      scenario = simpler.at(place);
      from = place - place % SimplerScenarios::schedules_per_cut;
    } else if (std::exchange(from, 0) == 0) {
      return scenario;
    }
  }
}

} // namespace holdfast::faults
