#include "sources/hdf5/library.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <limits>

namespace safeio::hdf5 {
namespace {

// Looked up on loading, so that no fork can catch it half made.
std::mutex* const mutex = &outermost_mutex();

std::atomic<bool> taken = false;

/// The lock is mostly held for a few microseconds, which is less than it takes to sleep and wake.
std::mutex& after_a_short_wait() {
  using Clock = std::chrono::steady_clock;
  if (taken) {
    const auto end = Clock::now() + std::chrono::microseconds(20);
    while (taken && Clock::now() < end) continue;
  }
  return *mutex;
}

}  // namespace

Lock::Lock() : held_(after_a_short_wait()) {
  taken = true;
  H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Lock::~Lock() {
  H5Eclear2(H5E_DEFAULT);
  H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
  taken = false;
}

uint64_t volume(const Dims& sides, uint64_t unit) {
  if (std::ranges::count(sides, 0) > 0) return 0;
  for (const uint64_t side : sides) {
    if (__builtin_mul_overflow(unit, side, &unit)) return std::numeric_limits<uint64_t>::max();
  }
  return unit;
}

std::string library_version() {
  const Lock lock;
  unsigned major = 0, minor = 0, release = 0;
  CHECK_HDF5(H5get_libversion(&major, &minor, &release));
  return cat(major, ".", minor, ".", release);
}

void add_plugin_folder(const std::string& folder) {
  const Lock lock;
  // First, because some versions give up their search at a default folder that doesn't exist.
  CHECK_HDF5(H5PLprepend(folder.c_str()));
}

}  // namespace safeio::hdf5
