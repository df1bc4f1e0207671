#include "sources/shards/window.h"

#include <algorithm>

#include "storage/crew.h"

namespace safeio::shards {
namespace {

constexpr size_t kShortest = 2 << 10, kShortStep = 8 << 10;

}  // namespace

void Window::show(Stream& stream) {
  stream_ = &stream;
  held_ = {};
  start_ = run_start_ = run_end_ = usual_run_ = looks_back_ = 0;
}

Bytes Window::at(uint64_t offset, size_t count) {
  if (offset < run_start_ || offset > run_end_ + kShortStep) {
    usual_run_ = std::min<uint64_t>(run_end_ - run_start_, kShortStep);
    run_start_ = run_end_ = offset;
  }
  run_end_ = std::max(run_end_, offset + count);
  if (!holds(offset, count)) {
    const uint64_t behind = offset - run_start_;
    const uint64_t ahead = behind == 0 ? usual_run_ : std::min(behind / 2, stream_->longest_read());
    load(offset, std::max({count, kShortest, ahead}));
  }
  return held_.subspan(offset - start_);
}

Bytes Window::exactly(uint64_t offset, size_t count) {
  if (!holds(offset, count)) load(offset, count);
  return held_.subspan(offset - start_, std::min(count, start_ + held_.size() - offset));
}

void Window::load(uint64_t offset, size_t count) {
  check_stop();
  // What is held is not read again, since a compressed shard would have to start over.
  const Bytes known = holds(offset, 1) ? held_.subspan(offset - start_) : Bytes();
  held_ = {};
  if (!known.empty()) std::swap(buffer_, spare_);
  uint8_t* memory = buffer_.reserve(count);
  const size_t kept = std::ranges::copy(known, memory).out - memory;
  held_ = {memory, kept + stream_->read(offset + kept, memory + kept, count - kept)};
  start_ = offset;
}

bool Window::reaches(uint64_t end) {
  if (const std::optional<uint64_t> size = stream_->size()) return end <= *size;
  return end == 0 || !at(end - 1, 1).empty();
}

bool Window::may_look_back() {
  constexpr size_t kMostLooks = 64;
  return stream_->size() || ++looks_back_ <= kMostLooks;
}

}  // namespace safeio::shards
