#pragma once

#include <cstdint>
#include <memory>

#include "storage/descriptor.h"

namespace safeio {

/// Memory, zero at first, that one user's processes on a machine find by a name.
///
/// A file in /dev/shm would outlive a job that is killed, and containers give that little room. So
/// it is an anonymous file, which the first process announces by holding the name as an abstract
/// Unix socket. Nothing is ever accepted or sent on that: connecting only tells the others which
/// process has the file open.
class MachineMemory {
 public:
  /// Null if the system refuses, or if the name is held by a process that cannot be looked into.
  static std::unique_ptr<MachineMemory> join(const std::string& name, size_t size);

  ~MachineMemory();
  MachineMemory(const MachineMemory&) = delete;
  MachineMemory& operator=(const MachineMemory&) = delete;

  [[nodiscard]] uint8_t* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }

 private:
  MachineMemory() = default;

  Descriptor file_, sign_;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

}  // namespace safeio
