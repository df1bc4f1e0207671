#pragma once

#include <exception>
#include <type_traits>

#include "sources/hdf5/library.h"
#include "storage/errand.h"
#include "storage/file_set.h"

namespace safeio::hdf5 {

/// A piece of work with the library, which meanwhile reads its files from a `FileSet`.
///
/// No thread waits long for storage under the Lock, where it would hold up the others, fork and
/// exit. The read fails instead, the thread waits outside, and the work runs again.
class Session {
 public:
  /// `forget` closes what stays open from one session to the next. It is called under the Lock
  /// after a failed read that may have left the library with half of some header.
  explicit Session(FileSet& files, std::function<void()> forget = {})
      : files_(files), forget_(std::move(forget)) {}

  /// Returns `work()`, which holds the Lock, and must be fit to run several times.
  template <class Work>
  auto run(const Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      repeat(std::cref(work));
    } else {
      std::optional<decltype(work())> result;
      repeat([&] { result.emplace(work()); });
      return *std::move(result);
    }
  }

  /// The one whose work is running. The rest is for that work and for the file driver.
  static Session& current();

  [[nodiscard]] FileSet& files() const { return files_; }

  /// A file of the set, which is checked for changes once the work is done. It stays valid
  /// while a few others are asked for.
  const File& file(size_t number);
  const File& file(const std::string& path) { return file(files_.number_of(absolute_name(path))); }

  /// Says that a dataset is open, and only its rows and their index remain to be read.
  void reading_rows(bool indexed) { rows_ = indexed ? Rows::AndIndex : Rows::Alone; }

  /// Reads for the library, which takes what lies past the end for zeros.
  void read(size_t number, H5FD_mem_t type, uint64_t offset, std::span<uint8_t> into);

  /// Keeps the exception that is being handled. It decides the outcome, whatever the library makes
  /// of the failure: it may take a file that it could not read for one that is absent.
  void fail() noexcept;
  [[nodiscard]] bool failed() const { return failure_ != nullptr; }

  static std::string absolute_name(const std::string& path);

 private:
  enum class Rows { No, Alone, AndIndex };

  void repeat(const std::function<void()>& work);
  std::exception_ptr attempt(const std::function<void()>& work);
  void read_rows(const File& file, uint64_t offset, std::span<uint8_t> into);

  FileSet& files_;
  std::function<void()> forget_;
  Attempts attempts_;
  std::vector<std::pair<size_t, std::shared_ptr<const File>>> used_;
  std::exception_ptr failure_;
  bool spoiled_ = false;
  Rows rows_ = Rows::No;

  /// For rows that lie in many short runs.
  struct Sieve {
    const File* file = nullptr;
    uint64_t start = 0, last = 0;
    int short_reads = 0;
    std::vector<uint8_t> bytes;
  } sieve_;
};

}  // namespace safeio::hdf5
