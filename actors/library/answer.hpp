#pragma once

#include <holdfast/holdfast.hpp>

namespace holdfast_v1 {

/// The promise of one call. If it is dropped, as all are when the host stops, the call throws.
template <class Value> class Answer {
public:
  Answer() = default;
  Answer(const Answer&) = delete;
  Answer& operator=(const Answer&) = delete;
  ~Answer() {
    if (!settled_) {
      fail("the host stopped before it could answer; kernels live on, and another host's wait() "
           "tells what became of a cell");
    }
  }

  std::future<Value> future() { return promise_.get_future(); }

  void give(Value value) {
    settled_ = true;
    promise_.set_value(std::move(value));
  }

  void fail(const std::string& reason) {
    settled_ = true;
    promise_.set_exception(std::make_exception_ptr(Error(reason)));
  }

private:
  std::promise<Value> promise_;
  bool settled_ = false;
};

} // namespace holdfast_v1
