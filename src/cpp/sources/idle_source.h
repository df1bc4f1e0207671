#pragma once

#include <chrono>
#include <thread>

#include "sources/source.h"

namespace safeio {

/// Samples that cost no work, for measuring the engine alone. Each is its own position. With a
/// delay, a read sleeps, and so stands for work on a core that the machine doesn't have.
class IdleSource final : public Source {
 public:
  IdleSource(int64_t samples, std::chrono::microseconds delay)
      : Source({}), samples_(samples), delay_(delay) {
    fields_ = {{"position", kInt64, {}}};
  }

  [[nodiscard]] int64_t size() const override { return samples_; }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<IdleReader>(delay_);
  }
  [[nodiscard]] Location locate(int64_t position) const override { return {.record = position}; }

 private:
  struct IdleReader final : Reader {
    explicit IdleReader(std::chrono::microseconds delay) : delay(delay) {}
    void read(int64_t position, Sample& sample) override {
      std::this_thread::sleep_for(delay);
      std::memcpy(sample.values[0].into, &position, sizeof position);
    }
    std::chrono::microseconds delay;
  };

  int64_t samples_;
  std::chrono::microseconds delay_;
};

}  // namespace safeio
