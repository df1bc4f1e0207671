#include "sources/hdf5/session.h"

#include <algorithm>
#include <filesystem>

namespace safeio::hdf5 {
namespace {

Session* running = nullptr;  // Under the Lock.

// What a read that has to wait brings. Headers and indexes lie close together.
constexpr size_t kPage = 4096, kBlock = 64 << 10;

}  // namespace

Session& Session::current() {
  if (running == nullptr) throw Error(ErrorKind::Internal, "HDF5 used a file outside a session");
  return *running;
}

std::string Session::absolute_name(const std::string& path) {
  if (path.starts_with('/') || is_url(path)) return path;
  std::error_code failure;
  const std::filesystem::path absolute = std::filesystem::absolute(path, failure);
  return failure ? path : absolute.string();
}

const File& Session::file(size_t number) {
  if (!used_.empty() && used_.back().first == number) return *used_.back().second;
  const auto known = std::ranges::find(used_, number, [](auto& entry) { return entry.first; });
  std::shared_ptr<const File> opened =
      known != used_.end() && known->second ? known->second : files_.open(number);
  if (known != used_.end()) used_.erase(known);
  // A virtual dataset may have more sources than there are descriptors.
  constexpr size_t kMostHeld = 16;
  if (used_.size() >= kMostHeld) used_[used_.size() - kMostHeld].second = nullptr;
  sieve_ = {};
  return *used_.emplace_back(number, std::move(opened)).second;
}

void Session::fail() noexcept {
  if (failure_) return;
  failure_ = std::current_exception();
  spoiled_ = !attempts_.hurried;
}

void Session::read(size_t number, H5FD_mem_t type, uint64_t offset, std::span<uint8_t> into) {
  const File& from = file(number);
  const size_t present =
      std::min<uint64_t>(into.size(), from.size() - std::min(offset, from.size()));
  std::ranges::fill(into.subspan(present), 0);
  // The blocks of an array of chunks come as local heaps.
  const bool data = type == H5FD_MEM_DRAW, index = type == H5FD_MEM_BTREE || type == H5FD_MEM_LHEAP;
  attempts_.hurried = (data && rows_ != Rows::No) || (index && rows_ == Rows::AndIndex);
  if (data) {
    read_rows(from, offset, into.first(present));
  } else {
    from.read(offset, into.data(), present, kBlock);
  }
  attempts_.hurried = false;
}

// The library's own sieve is off, because it keeps its buffer as valid after a failed read.
void Session::read_rows(const File& file, uint64_t offset, std::span<uint8_t> into) {
  constexpr int kEnough = 4;
  Sieve& sieve = sieve_;
  const bool near = sieve.file == &file && into.size() < kPage && offset - sieve.last < kBlock / 4;
  if (!near) sieve = {.file = &file};
  sieve.last = offset;
  if (!near || ++sieve.short_reads < kEnough || into.empty())
    return file.read(offset, into.data(), into.size(), kPage);
  if (sieve.bytes.empty() || offset + into.size() > sieve.start + sieve.bytes.size()) {
    sieve.start = offset;
    sieve.bytes.resize(std::min<uint64_t>(kBlock, file.size() - offset));
    file.read(offset, sieve.bytes.data(), sieve.bytes.size());
  }
  std::memcpy(into.data(), &sieve.bytes[offset - sieve.start], into.size());
}

std::exception_ptr Session::attempt(const std::function<void()>& work) {
  const Lock lock;
  const Attempts::Scope scope(attempts_);
  running = this;
  failure_ = nullptr;
  spoiled_ = attempts_.hurried = false;
  rows_ = Rows::No;
  sieve_ = {};
  std::exception_ptr thrown;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  if (spoiled_ && forget_) forget_();
  running = nullptr;
  return failure_ ? failure_ : thrown;
}

void Session::repeat(const std::function<void()>& work) {
  const auto check_files = [&] {
    for (const auto& [number, file] : used_) (file ? file : files_.open(number))->check_unchanged();
  };
  for (;;) {
    try {
      if (const std::exception_ptr failure = attempt(work)) std::rethrow_exception(failure);
      break;
    } catch (const Attempts::WouldBlock&) {  // NOLINT(bugprone-empty-catch)
    } catch (const Error& error) {
      if (error.skippable()) check_files();  // A file that was rewritten only looks damaged.
      throw;
    }
    attempts_.catch_up();
  }
  check_files();
}

}  // namespace safeio::hdf5
