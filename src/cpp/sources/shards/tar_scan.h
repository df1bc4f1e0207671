#pragma once

#include "sources/shards/index.h"
#include "sources/shards/tar_member.h"

namespace safeio::shards::tar {

/// Two blocks of zeros end an archive, which is then filled up to whole records.
inline constexpr uint64_t kEndMark = 2 * kBlock, kRecord = 20 * kBlock;

/// Finds the samples from `offset` on. What damage has left of a sample joins the damaged span.
Index scan(Window& window, uint64_t offset);

}  // namespace safeio::shards::tar
