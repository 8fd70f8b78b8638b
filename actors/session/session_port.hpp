#pragma once

#include "actors/common/store_jobs.hpp"
#include "actors/kernel/kernel_port.hpp"
#include "protocol/messages/to_host.hpp"

namespace holdfast {

/// The effects of a session's state machine.
class SessionPort : public StorePort {
public:
  virtual void tell_host(ToHost message) = 0;
  virtual void start_kernel_actor(KernelPlan plan) = 0;
  virtual void tell_kernel(KernelId kernel, ToKernel message) = 0;

  /// Returns false if the caller has cancelled, and so was not given the result.
  virtual bool answer(CallId call, const Result& result) = 0;
  virtual void answer_operation(CallId call, const OperationResult& result) = 0;
  virtual void show(CallId call, OutputStream stream, std::string_view text) = 0;
};

} // namespace holdfast
