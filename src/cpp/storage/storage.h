#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "errors/error.h"

namespace safeio {

/// What tells one state of a stored object from another.
struct Stamp {
  uint64_t size = 0;
  uint64_t identity = 0;    ///< A file's inode, or a hash of an object's version.
  int64_t modified_ns = 0;  ///< The date that users see, and can set. 0 where there is none.
  int64_t changed_ns = 0;   ///< When anything about it last changed.
  bool operator==(const Stamp&) const = default;

  /// Some network file systems don't keep inode numbers, so a size and a date count too.
  [[nodiscard]] bool same_object(const Stamp& other) const {
    return identity == other.identity ||
           (modified_ns != 0 && modified_ns == other.modified_ns && size == other.size);
  }
};

/// Where bytes come from: a local file, or an object that Python supplies. It only moves bytes, and
/// may block for ever. Sources use `File`, which adds everything else. Safe across threads and
/// fork.
class Storage {
 public:
  explicit Storage(std::string name) : name_(std::move(name)) {}
  virtual ~Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Stamp& stamp_on_opening() const { return opened_; }

  /// Its state, as of the latest read or later.
  virtual Stamp stamp() = 0;

  /// Reads up to `count` bytes, and fewer only where the object ends.
  virtual size_t read(uint64_t offset, void* into, size_t count) = 0;

  /// Whether `stamp` never blocks. The first call may.
  virtual bool stamp_is_at_hand() = 0;

  /// Reads all the bytes if that takes no waiting. Comes after `stamp_is_at_hand`.
  virtual bool read_at_once(uint64_t /*offset*/, void* /*into*/, size_t /*count*/) { return false; }

  /// Asks the system to start fetching a range into its own cache.
  virtual void advise(uint64_t /*offset*/, uint64_t /*count*/) {}

  /// Replaces a handle that has gone stale.
  virtual void reopen() {}

  /// A local file's descriptor, or -1.
  [[nodiscard]] virtual int descriptor() const { return -1; }

 protected:
  Stamp opened_;

 private:
  std::string name_;
};

/// Whether a name has the form scheme://..., and so is no local path.
bool is_url(std::string_view name);

/// Sets what opens URLs. Set it before any thread starts.
void set_url_opener(std::shared_ptr<Storage> (*opener)(const std::string& url));

/// Opens a path or a URL. It may block for ever.
std::shared_ptr<Storage> open_storage(const std::string& name);

/// The error for a failed system call: MissingFile where the path is absent, else Storage.
Error system_error(std::string_view action, const std::string& path, int error_number);

/// The error for a file that is no longer what was opened.
Error changed_file_error(const std::string& path);

/// An eighth of the descriptors that the process may have open.
size_t share_of_descriptors();

}  // namespace safeio
