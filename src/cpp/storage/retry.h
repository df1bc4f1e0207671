#pragma once

#include <cerrno>
#include <chrono>
#include <thread>

#include "storage/storage.h"

namespace safeio {

/// Returns `call()`, and tries it again a few times after a failure that passes. A stale handle of
/// `storage`, which may be null, is replaced first.
template <class Call>
auto retrying(Storage* storage, const Call& call) {
  constexpr int kMostTries = 8;
  bool stale = false;
  for (int tries = 1;; ++tries) {
    try {
      if (stale) storage->reopen();
      return call();
    } catch (const Error& error) {
      // The file was there on opening, so its loss is no fault of one record.
      if (stale && error.skippable()) throw changed_file_error(storage->name());
      if (tries == kMostTries || (error.error_number != EINTR && error.error_number != ESTALE))
        throw;
      stale = storage != nullptr && (stale || error.error_number == ESTALE);
    }
    if (tries > 1) std::this_thread::sleep_for(std::chrono::milliseconds(1 << tries));
  }
}

inline std::shared_ptr<Storage> open_retrying(const std::string& name) {
  return retrying(nullptr, [&] { return open_storage(name); });
}

inline size_t read_retrying(Storage& storage, uint64_t offset, void* into, size_t count) {
  return retrying(&storage, [&] { return storage.read(offset, into, count); });
}

}  // namespace safeio
