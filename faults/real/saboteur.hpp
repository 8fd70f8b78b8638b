#pragma once

#include "faults/real/site.hpp"
#include "faults/real/witness.hpp"

namespace holdfast::faults {

/// Produces the faults of one real machine and its link, and ends each when its time is up.
class Saboteur {
public:
  Saboteur(Site& site, std::size_t number, BackendAddress address, Agenda& agenda,
           Witness& witness);

  /// `on_end` is called once the machine is really rid of it.
  void strike(const Fault& fault, const Agenda::Job& on_end);
  void heal();
  /// From now on, commands pass their output through a process that can spoil it.
  void relay_output();

  /// Whether the fault needs that.
  static bool spoils_output(Fault::Kind kind);

private:
  struct Ongoing {
    Fault::Kind kind;
    Agenda::Job on_end;
  };

  void end(std::uint64_t number);
  [[nodiscard]] bool holds(Fault::Kind kind) const;
  void set_flag(std::string_view name, bool present) const;
  void set_link();
  void set_power();
  void once_done(const Agenda::Job& job);

  RealMachine& machine_;
  std::filesystem::path kernels_;
  std::filesystem::path flags_;
  BackendAddress address_;
  Agenda& agenda_;
  Witness& witness_;
  std::map<std::uint64_t, Ongoing> ongoing_;
  std::uint64_t strikes_ = 0;
  /// Once the work in the background is done.
  RealMachine::Power power_ = RealMachine::Power::running;
  /// Switches of power that are not done, and those of them that pause.
  std::size_t switches_ = 0;
  std::size_t pauses_ = 0;
};

} // namespace holdfast::faults
