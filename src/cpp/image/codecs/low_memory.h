#pragma once

#include <cerrno>

#include "image/codecs/codec.h"

namespace safeio {

/// Runs a codec. Libraries report a failed allocation as they do damage, and a good record must not
/// be skipped for that. A damaged file can ask for too much, too, so it is std::bad_alloc only if
/// the memory that a sound image of `samples` may need is not there.
template <class Work>
auto blaming_low_memory(uint64_t samples, Work work) {
  errno = 0;
  try {
    return work();
  } catch (const Error&) {
    constexpr uint64_t kState = 32 << 20, kForEachSample = 16;
    if (errno == ENOMEM) {
      Scratch trial;
      *trial.reserve<volatile uint8_t>(kState + kForEachSample * samples) = 0;
    }
    throw;
  }
}

}  // namespace safeio
