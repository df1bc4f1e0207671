// A read-only virtual file driver over the storage layer.

#include "sources/hdf5/file_driver.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "sources/hdf5/session.h"

namespace safeio::hdf5 {
namespace {

struct Handle : H5FD_t {
  size_t number = 0;
  haddr_t size = 0, allocated = 0;
  std::shared_ptr<const void> identity;  ///< Differs between sources, so that they share no cache.
  std::shared_ptr<Storage> behind_link;  ///< If the name is a symbolic link.
  int descriptor = -1;
};

Handle& handle_of(H5FD_t* file) { return *static_cast<Handle*>(file); }  // NOLINT(*-downcast)
const Handle& handle_of(const H5FD_t* file) {
  return *static_cast<const Handle*>(file);  // NOLINT(*-downcast)
}

void push_error(const char* function, hid_t minor, const char* text) {
  H5Epush2(H5E_DEFAULT, "file_driver.cpp", function, __LINE__, H5E_ERR_CLS, H5E_VFL, minor, "%s",
           text);
}

/// Returns `step(session)`. No exception may pass through the library, so the session keeps it.
template <class Step>
herr_t guarded(const Step& step) noexcept {
  Session* session = nullptr;
  try {
    session = &Session::current();
    return session->failed() ? -1 : step(*session);
  } catch (...) {
    if (session != nullptr) session->fail();
    return -1;
  }
}

H5FD_t* open(const char* name, unsigned flags, hid_t /*access*/, haddr_t /*most*/) noexcept {
  std::unique_ptr<Handle> made;
  const herr_t status = guarded([&](Session& session) {
    if ((flags & H5F_ACC_RDWR) != 0) return -1;
    const std::string path = Session::absolute_name(name);
    made = std::make_unique<Handle>();
    try {
      made->number = session.files().number_of(path);
    } catch (const Error& error) {
      if (!error.skippable()) throw;
      // The library may be trying the places where a linked file could be.
      push_error("open", H5E_CANTOPENFILE, error.cause.c_str());
      return -1;
    }
    const File& file = session.file(made->number);
    made->size = file.size();
    made->identity = file.identity();
    const auto is_link = [path] {
      std::error_code ignored;
      return std::filesystem::is_symlink(path, ignored);
    };
    if (!is_url(path) && blocking({path, Request::IsLink}, is_link)) {
      made->behind_link = file.storage();
      made->descriptor = made->behind_link->descriptor();
    }
    return 0;
  });
  return status < 0 ? nullptr : made.release();
}

herr_t close(H5FD_t* file) noexcept {
  delete &handle_of(file);
  return 0;
}

int compare(const H5FD_t* one, const H5FD_t* other) noexcept {
  const auto order = handle_of(one).identity <=> handle_of(other).identity;
  return order < 0 ? -1 : static_cast<int>(order > 0);
}

// With a descriptor, the library also looks for linked files beside the target of a symbolic link.
herr_t query(const H5FD_t* file, unsigned long* features) noexcept {
  const bool link = file != nullptr && handle_of(file).descriptor >= 0;
  if (features != nullptr) *features = link ? H5FD_FEAT_POSIX_COMPAT_HANDLE : 0;
  return 0;
}

herr_t read(H5FD_t* file, H5FD_mem_t type, hid_t /*transfer*/, haddr_t offset, size_t size,
            void* into) noexcept {
  return guarded([&](Session& session) {
    session.read(handle_of(file).number, type, offset, {static_cast<uint8_t*>(into), size});
    return 0;
  });
}

bool locks_are_required() {
  const char* setting = std::getenv("HDF5_USE_FILE_LOCKING");
  return setting != nullptr && (setting == std::string("TRUE") || setting == std::string("1"));
}

/// Refuses a file that a writer has locked. It keeps no lock: a later write is noticed as any is.
herr_t lock(H5FD_t* file, hbool_t /*for_writing*/) noexcept {
  return guarded([&](Session& session) {
    const std::shared_ptr<Storage> storage = session.file(handle_of(file).number).storage();
    if (storage->descriptor() < 0) return 0;
    const int failure = blocking({storage->name(), Request::Lock}, [storage] {
      if (::flock(storage->descriptor(), LOCK_SH | LOCK_NB) != 0) return errno;
      ::flock(storage->descriptor(), LOCK_UN);
      return 0;
    });
    if (failure == 0 || failure == ESTALE || (failure == ENOSYS && !locks_are_required())) return 0;
    push_error("lock", H5E_CANTLOCK, cat("unable to lock file, errno = ", failure).c_str());
    return -1;
  });
}

hid_t register_driver() {
  static H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = 491;  // From the range that needs no registration; no file ever holds it.
#endif
  driver.name = "safeio";
  driver.maxaddr = std::numeric_limits<int64_t>::max();
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = open;
  driver.close = close;
  driver.cmp = compare;
  driver.query = query;
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return handle_of(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
    handle_of(file).allocated = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return handle_of(file).size; };
  driver.get_handle = [](H5FD_t* file, hid_t, void** handle) {
    *handle = &handle_of(file).descriptor;
    return 0;
  };
  driver.read = read;
  driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, size_t, const void*) { return -1; };
  driver.lock = lock;
  driver.unlock = [](H5FD_t*) { return 0; };
  return CHECK_HDF5(H5FDregister(&driver));
}

/// Many files stay open, so they share the memory that the library would give each of a few.
void limit_cache(hid_t access, size_t files) {
  H5AC_cache_config_t cache{};
  cache.version = H5AC__CURR_CACHE_CONFIG_VERSION;
  CHECK_HDF5(H5Pget_mdc_config(access, &cache));
  cache.max_size = std::clamp<size_t>((512 << 20) / (files + 1), cache.min_size, cache.max_size);
  cache.initial_size = std::min(cache.initial_size, cache.max_size);
  CHECK_HDF5(H5Pset_mdc_config(access, &cache));
}

}  // namespace

Id session_file_access() {
  static hid_t driver = H5I_INVALID_HID;  // Under the Lock.
  if (driver < 0) driver = register_driver();
  Id access(CHECK_HDF5(H5Pcreate(H5P_FILE_ACCESS)));
  CHECK_HDF5(H5Pset_driver(access, driver, nullptr));
  limit_cache(access, Session::current().files().size());
  return access;
}

}  // namespace safeio::hdf5
