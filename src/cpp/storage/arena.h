#pragma once

#include "storage/fetched.h"

namespace safeio {

/// Memory for many large pieces. Faulting in small pages costs as much as reading or receiving the
/// bytes, and a huge page for each piece would be half empty; so they lie end to end in huge pages.
/// A piece returns its own part to the system, and may outlive this. For one thread at a time.
class Arena {
 public:
  Arena() = default;
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  std::shared_ptr<Piece> take(size_t size);

 private:
  std::span<uint8_t> left_;
};

}  // namespace safeio
