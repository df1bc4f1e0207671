#include "storage/storage.h"

#include <sys/resource.h>

#include <cerrno>
#include <new>
#include <system_error>

#include "storage/local_file.h"

namespace safeio {
namespace {

std::shared_ptr<Storage> (*url_opener)(const std::string&) = nullptr;

}  // namespace

bool is_url(std::string_view name) {
  const size_t slash = name.find('/');
  return slash != std::string_view::npos && slash > 1 && name.substr(slash - 1, 3) == "://";
}

void set_url_opener(std::shared_ptr<Storage> (*opener)(const std::string&)) { url_opener = opener; }

std::shared_ptr<Storage> open_storage(const std::string& name) {
  return url_opener != nullptr && is_url(name) ? url_opener(name) : open_local_file(name);
}

Error system_error(std::string_view action, const std::string& path, int error_number) {
  if (error_number == ENOMEM) throw std::bad_alloc();
  // These blame the path, which may come from a damaged line of a list, and not the disk.
  const bool missing = error_number == ENOENT || error_number == ENOTDIR ||
                       error_number == ENAMETOOLONG || error_number == ELOOP;
  Error error(missing ? ErrorKind::MissingFile : ErrorKind::Storage,
              cat("cannot ", action, " the file: ", std::generic_category().message(error_number)));
  error.error_number = missing ? ENOENT : error_number;
  error.where.path = path;
  return error;
}

Error changed_file_error(const std::string& path) {
  return Error(ErrorKind::Storage, "the file was shortened or rewritten after it was opened",
               "open it again once whatever writes to it has finished")
      .at({.path = path});
}

size_t share_of_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur / 8;
}

}  // namespace safeio
