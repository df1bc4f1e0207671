#pragma once

#include "storage/storage.h"

namespace safeio {

/// A regular file, read with pread: free of SIGBUS, and of an offset that a fork would share.
std::shared_ptr<Storage> open_local_file(const std::string& path);

}  // namespace safeio
