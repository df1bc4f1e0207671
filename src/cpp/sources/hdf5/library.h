#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "base/fork_safe_mutex.h"
#include "errors/check_hdf5.h"

namespace safeio::hdf5 {

using Dims = std::vector<hsize_t>;

/// A rectangular part of a dataset.
struct Box {
  Dims start, count;
};

/// Held over every HDF5 call, its error walk and every close, since most builds of HDF5 are not
/// thread-safe. Meanwhile HDF5 prints nothing. It is not recursive.
class Lock {
 public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::lock_guard<std::mutex> held_;
  // Printing is set for each thread, and h5py may share this copy of the library.
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// Owns an identifier of any kind. It must be destroyed under the Lock.
class Id {
 public:
  Id() = default;
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// The text from one of HDF5's getters that take a buffer and its size, and return the length.
template <class Getter>
std::string text_from(const Getter& get) {
  std::string text(static_cast<size_t>(get(nullptr, 0)), '\0');
  get(text.data(), text.size() + 1);
  return text;
}

/// The product of `sides` and `unit`, or the largest number where that would overflow.
uint64_t volume(const Dims& sides, uint64_t unit = 1);

/// The version of the linked library, such as "1.14.5".
std::string library_version();

/// Adds a folder to those in which the library looks for filter plugins.
void add_plugin_folder(const std::string& folder);

}  // namespace safeio::hdf5
