#include "sources/hdf5/filters/library.h"

#include <dlfcn.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/fork_safe_mutex.h"
#include "errors/check_hdf5.h"
#include "sources/hdf5/filters/framing.h"

namespace safeio::hdf5 {
namespace {

// Looked up on loading, so that no fork can catch it half made.
std::mutex* const mutex = &outermost_mutex();

/// Held over every call of HDF5 or a plugin, which are not thread-safe. Meanwhile HDF5 prints
/// nothing.
class Lock {
 public:
  Lock() : held_(*mutex) {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  ~Lock() {
    H5Eclear2(H5E_DEFAULT);
    H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  std::lock_guard<std::mutex> held_;
  // Printing is set for each thread, and h5py may share this copy of the library.
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

template <class Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(library, name));
}

H5Z_func_t filter_in(const std::filesystem::path& path, int id) {
  if (!path.filename().native().starts_with("lib") ||
      path.native().find(".so") == std::string::npos)
    return nullptr;
  void* library = ::dlopen(path.c_str(), RTLD_LAZY);
  if (library == nullptr) return nullptr;
  auto* type = symbol<H5PL_type_t()>(library, "H5PLget_plugin_type");
  auto* info = symbol<const H5Z_class2_t*()>(library, "H5PLget_plugin_info");
  if (type != nullptr && info != nullptr && type() == H5PL_TYPE_FILTER && info()->id == id)
    return info()->filter;
  ::dlclose(library);
  return nullptr;
}

/// Searches as HDF5 does, which does not give out what it finds. The caller holds the Lock.
H5Z_func_t plugin(int id) {
  static auto& known = *new std::map<int, H5Z_func_t>;  // Workers may outlive the statics.
  if (const auto found = known.find(id); found != known.end()) return found->second;
  unsigned allowed = 0, count = 0;
  CHECK_HDF5(H5PLget_loading_state(&allowed));
  if ((allowed & H5PL_FILTER_PLUGIN) != 0) CHECK_HDF5(H5PLsize(&count));
  for (unsigned i = 0; i < count; ++i) {
    std::array<char, 4096> folder{};
    CHECK_HDF5(H5PLget(i, folder.data(), folder.size() - 1));
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder.data(), ignored)) {
      if (const H5Z_func_t filter = filter_in(entry.path(), id)) return known[id] = filter;
    }
  }
  return nullptr;
}

struct SzipOptions {
  int mask, bits_per_pixel, pixels_per_block, pixels_per_line;
};

using Unszip = int(void* out, size_t* out_size, const void* in, size_t in_size, SzipOptions*);

/// Of the Szip library that HDF5 was built with, if any.
Unszip* find_szip() {
  Dl_info self{};
  if (::dladdr(reinterpret_cast<void*>(&find_szip), &self) == 0) return nullptr;
  return symbol<Unszip>(::dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD),
                        "SZ_BufftoBuffDecompress");
}

Unszip* const unszip = find_szip();

// Each line is stored padded to whole blocks, and the bytes of 32 and 64-bit pixels in planes. Both
// are undone here: where libaec drops padding itself, it hands out unwritten memory for data that
// ends too soon.
std::optional<size_t> undo_szip(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  if (filter.values.size() != 4 || in.size() < 4) return std::nullopt;
  const unsigned block = filter.values[1], bits = filter.values[2], line = filter.values[3];
  const size_t size = load<uint32_t>(in.data()), pixel_bytes = std::bit_ceil(divide_up(bits, 8));
  if (block == 0 || block % 2 != 0 || block > 32 || bits == 0 || (bits > 32 && bits != 64) ||
      line < block || line > 4096 || size > out.size() || size % pixel_bytes != 0) {
    return std::nullopt;
  }
  const size_t planes = bits >= 32 ? pixel_bytes : 1, padded = divide_up(line, block) * block;
  const size_t used = line * pixel_bytes / planes, stored = padded * pixel_bytes / planes;
  Buffer lines(size / used * stored + size % used);
  SzipOptions options{static_cast<int>(filter.values[0]), planes > 1 ? 8 : static_cast<int>(bits),
                      static_cast<int>(block), static_cast<int>(padded)};
  size_t made = lines.size();
  if (made == 0 || unszip(lines.data(), &made, in.data() + 4, in.size() - 4, &options) != 0 ||
      made != lines.size()) {
    return std::nullopt;
  }
  for (size_t at = used; at < size; at += used)
    std::memmove(&lines[at], &lines[at / used * stored], std::min(used, size - at));
  for (size_t plane = 0, count = size / planes; plane < planes; ++plane) {
    for (size_t i = 0; i < count; ++i) out[i * planes + plane] = lines[plane * count + i];
  }
  return size;
}

constexpr int kBzip2 = 307;

using Bunzip = int(void* out, unsigned* out_size, const void* in, unsigned in_size, int small,
                   int verbosity);

/// Of the system's library, if it has one. The plugin loops for ever where a stream ends too soon.
Bunzip* find_bzip2() {
  for (const char* name : {"libbz2.so.1", "libbz2.so.1.0"}) {
    if (void* library = ::dlopen(name, RTLD_LAZY))
      return symbol<Bunzip>(library, "BZ2_bzBuffToBuffDecompress");
  }
  return nullptr;
}

Bunzip* const bunzip = find_bzip2();

std::optional<size_t> undo_bzip2(Bytes in, std::span<uint8_t> out) {
  auto size = static_cast<unsigned>(std::min<size_t>(out.size(), UINT32_MAX));
  if (in.size() > UINT32_MAX || bunzip(out.data(), &size, in.data(), in.size(), 0, 0) != 0)
    return std::nullopt;
  return size;
}

std::optional<size_t> undo_plugin(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  if (!is_well_framed(filter, in, out.size())) return std::nullopt;
  const Lock lock;
  // The plugin frees this, and puts its result in its place.
  size_t capacity = in.size();
  void* memory = H5allocate_memory(capacity + Scratch::kSlack, false);
  if (memory == nullptr) throw std::bad_alloc();
  std::ranges::copy(in, static_cast<uint8_t*>(memory));
  const size_t size = plugin(filter.id)(H5Z_FLAG_REVERSE, filter.values.size(),
                                        filter.values.data(), in.size(), &capacity, &memory);
  const std::unique_ptr<void, herr_t (*)(void*)> owner(memory, H5free_memory);
  if (size == 0 || size > out.size()) return std::nullopt;
  std::memcpy(out.data(), memory, size);
  return size;
}

}  // namespace

void add_plugin_folder(const std::string& folder) {
  const Lock lock;
  CHECK_HDF5(H5PLprepend(folder.c_str()));
}

void require_foreign_filter(const Filter& filter) {
  if (filter.id == kBzip2 && bunzip != nullptr) return;
  const Lock lock;
  if (filter.id == Filter::kSzip ? unszip != nullptr : plugin(filter.id) != nullptr) return;
  throw format_error("filter",
                     cat("the dataset needs the HDF5 filter ", quote(filter.name), " (number ",
                         filter.id, "), which is not installed"),
                     "run `pip install hdf5plugin`, which has the common filters, or set "
                     "HDF5_PLUGIN_PATH to the folder that holds this one");
}

size_t undo_foreign(const Filter& filter, Bytes in, std::span<uint8_t> out) {
  const auto size = filter.id == Filter::kSzip                 ? undo_szip(filter, in, out)
                    : filter.id == kBzip2 && bunzip != nullptr ? undo_bzip2(in, out)
                                                               : undo_plugin(filter, in, out);
  if (!size) throw Error(ErrorKind::Format, cat("its ", filter.name, " data is invalid"));
  return *size;
}

}  // namespace safeio::hdf5
