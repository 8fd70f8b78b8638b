#include "protocol/machines/kernel/kernel_machine.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast {

void KernelMachine::on(FramesArrived arrival) {
  const Time now = services_.now();
  for (Frame& frame : arrival.frames) {
    if (!link_.carries(arrival.command)) {
      break;
    }
    link_.heard(frame, now);
    const Verb verb = frame.verb;
    if (!read(std::move(frame))) {
      note("frame_rejected", {{"verb", std::string(name_of(verb))}});
      if (job_) {
        relay_.flush(now, link_.greeted() && !job_->known_ended && !leave_by_);
        link_failed({.message = "The far side sent a '" + std::string(name_of(verb)) +
                                "' frame that made no sense"});
      }
      link_.reject(now);
    }
  }
  if (job_) {
    // Without a greeting, the log comes from the files of a dead kernel.
    relay_.flush(now, link_.greeted() && !job_->known_ended && !leave_by_);
  }
}

void KernelMachine::on(const CommandEnded& end) {
  if (link_.carries(end.command) && link_.ended(end, services_.now()) && job_) {
    if (end.stale) {
      job_->outage.allow_fresh_attempt(services_.now());
    }
    link_failed(end.failure);
  }
}

bool KernelMachine::read(Frame frame) {
  const Verb verb = frame.verb;
  if (is_event(verb)) {
    return read_event(std::move(frame));
  }
  if (verb == Verb::refused) {
    return read_refused_cell(frame.cell);
  }
  if (verb == Verb::disposed && job_ && job_->kind == Job::Kind::dispose) {
    note("kernels_disposed");
    end_job(Disposed{}, Ran::no);
    return true;
  }
  if (verb != Verb::hello && verb != Verb::gone && verb != Verb::cannot && verb != Verb::failed) {
    return true;
  }
  const auto document = answer_.add(std::move(frame));
  if (!document) {
    return true;
  }
  if (verb == Verb::hello) {
    return read_hello(*document);
  }
  return verb == Verb::gone ? read_gone(*document) : read_cannot_or_failed(verb, *document);
}

bool KernelMachine::read_hello(std::string_view document) {
  auto hello = parse_hello(document);
  if (!hello || (plan_.address && hello->address.incarnation != plan_.address->incarnation)) {
    return false;
  }
  if (!job_) {
    return true;
  }
  link_restored();
  if (job_->kind == Job::Kind::start) {
    greet_new_kernel(std::move(*hello));
  } else if (job_->follows_cell()) {
    greet_followed_cell(std::move(*hello));
  }
  return true;
}

void KernelMachine::greet_new_kernel(Hello hello) {
  note("kernel_started");
  plan_.address = hello.address;
  link_.aim_at(hello.address);
  end_job(std::move(hello), Ran::no);
  if (leave_by_) {
    on(DisposeKernels{{*plan_.address}, *leave_by_});
  }
}

void KernelMachine::greet_followed_cell(Hello hello) {
  Job& job = *job_;
  const CellNumber cell = job.position.cell;
  const bool watching = job.kind == Job::Kind::watch;
  const bool ours = hello.started == cell && (watching || hello.token == job.token);
  const bool fenced_by_us = (watching || job.interrupted) && hello.started < cell;
  const bool number_taken = hello.fence >= cell && !fenced_by_us;
  // A cell that has been sent may yet start once the other ends; only a refusal settles that.
  const bool occupied = hello.remaining && ran() == Ran::no;
  if (!ours && (number_taken || occupied)) {
    note("record_was_behind");
    link_.close();
    end_job(Superseded{hello.fence, hello.remaining ? std::optional(hello.started) : std::nullopt},
            Ran::no);
    return;
  }
  job.known_started |= ours;
  job.known_ended = ours && !hello.remaining;
  if (!std::exchange(job.greeted, true)) {
    if (watching && hello.remaining) {
      job.outage.move_deadline(services_.now() + *hello.remaining + limits::usable_slack);
    }
    port_.tell_session(KernelAnswered{plan_.id, std::move(hello)});
  }
}

bool KernelMachine::read_gone(std::string_view document) {
  auto gone = parse_gone(document);
  if (gone && job_ && job_->kind == Job::Kind::start) {
    replace_stillborn(gone->death);
    return true;
  }
  if (!gone || !plan_.address) {
    return false;
  }
  note("kernel_gone", {{"cause", std::string(name_of(gone->death.cause))}});
  if (!link_.greeted()) {
    // This command found the kernel dead, so it handed nothing over.
    link_.outbox().retract();
  }
  link_.close();
  if (!job_) {
    port_.tell_session(KernelDied{plan_.id, std::move(gone->death)});
    return true;
  }
  Ran verdict = ran();
  if (verdict != Ran::yes && gone->started &&
      (verdict == Ran::unknown || plan_.wire == Wire::files)) {
    // On `files` a caller's transport may have run the command twice, so the kernel's word counts.
    verdict = *gone->started < job_->position.cell    ? Ran::no
              : *gone->started == job_->position.cell ? Ran::yes
                                                      : verdict;
  }
  end_job(std::move(*gone), verdict);
  return true;
}

// Once may be chance. Twice, the machine can't keep a kernel alive.
void KernelMachine::replace_stillborn(const Death& death) {
  using Outlook = TransportFailure::Outlook;
  note("kernel_stillborn");
  link_.rename_spawn(to_hex(services_.random()));
  link_.reject(services_.now());
  link_failed({ErrorCode::start_failed,
               std::exchange(job_->had_stillborn, true) ? Outlook::lasting : Outlook::passing,
               false, "The kernel died as it started: " + death.detail});
}

bool KernelMachine::read_cannot_or_failed(Verb verb, std::string_view document) {
  auto refusal = parse_refusal(document);
  if (!refusal || !job_) {
    return false;
  }
  if (verb == Verb::cannot) {
    if (job_->kind != Job::Kind::start) {
      return false;
    }
    link_.close();
    end_job(std::move(*refusal), Ran::no);
    return true;
  }
  if (!link_.greeted()) {
    link_.outbox().retract();
  }
  link_.reject(services_.now());
  link_failed({ErrorCode::start_failed, TransportFailure::Outlook::permanent, true,
               std::move(refusal->reason)});
  return true;
}

bool KernelMachine::read_refused_cell(CellNumber cell) {
  if (!job_ || !job_->follows_cell() || cell != job_->position.cell) {
    return true;
  }
  // A refusal that nobody asked for is explained by the next greeting.
  if (ran() == Ran::yes || (job_->kind == Job::Kind::run && !job_->interrupted)) {
    return false;
  }
  note("cell_fenced");
  end_job(Withdrawn{}, Ran::no);
  return true;
}

bool KernelMachine::read_event(Frame event) {
  if (!job_ || !job_->follows_cell() || event.cell != job_->position.cell ||
      (job_->kind == Job::Kind::run && !sent())) {
    return true;
  }
  if (event.index != job_->position.index) {
    // An earlier one is a repeat; a later one means that something was lost on the way.
    return event.index < job_->position.index;
  }
  ++job_->position.index;
  link_restored();
  if (event.verb == Verb::started) {
    note("cell_started");
  }
  relay_.take(std::move(event), services_.now());
  if (const auto& finished = relay_.finished()) {
    if (finished->death) {
      link_.close();
    }
    end_job(*finished, Ran::yes);
  }
  return true;
}

} // namespace holdfast
