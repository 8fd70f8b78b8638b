#pragma once

#include "protocol/machines/kernel/kernel_port.hpp"

namespace holdfast {

/// The effects of a session's state machine.
class SessionPort {
public:
  virtual ~SessionPort() = default;

  virtual void tell_host(ToHost message) = 0;
  virtual void start_kernel_actor(KernelPlan plan) = 0;
  virtual void tell_kernel(KernelId kernel, ToKernel message) = 0;

  /// False if the caller has cancelled, and so heard nothing.
  virtual bool answer(CallId call, const Result& result) = 0;
  virtual void show(CallId call, OutputStream stream, std::string_view text) = 0;
};

} // namespace holdfast
