#include "sources/hdf5/elsewhere.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "sources/hdf5/filter_registry.h"
#include "sources/hdf5/session.h"

namespace safeio::hdf5 {
namespace {

namespace fs = std::filesystem;

bool present(const fs::path& path) {
  return blocking({path.native(), Request::Exists}, [path] {
    std::error_code ignored;
    return fs::exists(path, ignored);
  });
}

fs::path resolved(const fs::path& path) {
  return blocking({path.native(), Request::Resolve}, [path] {
    std::error_code ignored;
    return fs::canonical(path, ignored);
  });
}

fs::path working_folder() {
  std::error_code ignored;
  return fs::current_path(ignored);
}

/// The folders that an environment variable of HDF5's lists.
std::vector<fs::path> folders_in(const char* variable, const fs::path& origin) {
  constexpr std::string_view kOrigin = "${ORIGIN}";
  const char* value = std::getenv(variable);
  std::istringstream list(value != nullptr ? value : "");
  std::vector<fs::path> folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with(kOrigin)) folder.replace(0, kOrigin.size(), origin.string());
    folders.push_back(working_folder() / folder);
  }
  return folders;
}

/// Looks for the source of a virtual dataset where HDF5 does, in the same order.
std::string find_source(const fs::path& name, const fs::path& holder) {
  if (name == ".") return holder;
  if (name.is_absolute() && present(name)) return name;
  std::vector<fs::path> folders = folders_in("HDF5_VDS_PREFIX", holder.parent_path());
  folders.insert(folders.end(),
                 {holder.parent_path(), working_folder(), resolved(holder).parent_path()});
  for (const fs::path& folder : folders) {
    const fs::path path = folder / (name.is_absolute() ? name.filename() : name);
    if (present(path)) return path;
  }
  return holder.parent_path() / name;
}

/// Undoes the doubling of '%'. Nothing for a pattern, which stands for whichever sources exist.
std::optional<std::string> literal(std::string name) {
  for (size_t at = name.find('%'); at != std::string::npos; at = name.find('%', at + 1)) {
    if (name.compare(at, 2, "%%") != 0) return std::nullopt;
    name.erase(at, 1);
  }
  return name;
}

/// The bounds of a selection, or no axes where it has none.
Box bounds_of(hid_t space) {
  const size_t rank = shape_of(space).size();
  Box box{Dims(rank), Dims(rank)};
  // Not checked: it fails for selections that are empty or endless.
  if (H5Sget_select_bounds(space, box.start.data(), box.count.data()) < 0) return {};
  for (size_t i = 0; i < rank; ++i) {
    if (box.count[i] >= H5S_UNLIMITED - 1) return {};
    box.count[i] += 1 - box.start[i];
  }
  return box;
}

void check_extent(hid_t creation, size_t mapping, const Box& target, const Header& source) {
  const Id from(CHECK_HDF5(H5Pget_virtual_srcspace(creation, mapping)));
  if (target.start.empty()) return;
  bool fits = true;
  if (CHECK_HDF5(H5Sget_select_type(from)) == H5S_SEL_ALL) {
    const Id to(CHECK_HDF5(H5Pget_virtual_vspace(creation, mapping)));
    fits = volume(source.shape) == static_cast<uint64_t>(CHECK_HDF5(H5Sget_select_npoints(to)));
  } else if (const Box box = bounds_of(from); !box.start.empty()) {
    fits = box.start.size() == source.shape.size();
    for (size_t i = 0; fits && i < source.shape.size(); ++i)
      fits = box.start[i] + box.count[i] <= source.shape[i];
  }
  if (!fits) throw Error(ErrorKind::Schema, "the dataset no longer has the shape that was mapped");
}

void check_mapping(hid_t dataset, hid_t creation, size_t mapping, const Header& header,
                   const Limits& limits, uint64_t depth, Elsewhere& found) {
  const auto file_name = literal(text_from([&](char* to, size_t size) {
    return CHECK_HDF5(H5Pget_virtual_filename(creation, mapping, to, size));
  }));
  const auto name = literal(text_from([&](char* to, size_t size) {
    return CHECK_HDF5(H5Pget_virtual_dsetname(creation, mapping, to, size));
  }));
  if (!file_name || !name) return;
  const std::string path = find_source(*file_name, file_of(dataset));
  const Box box = bounds_of(Id(CHECK_HDF5(H5Pget_virtual_vspace(creation, mapping))));
  try {
    const Id file = open_file(path), source = open_dataset(file, *name, limits);
    const Header inner = header_of(source, *name);
    check_extent(creation, mapping, box, inner);
    const Elsewhere deeper = check_reachable(source, inner, limits, depth + 1);
    found.pieces.push_back({path, Session::current().file(path).size(), box});
    if (inner.layout == H5D_VIRTUAL) {
      for (const auto& piece : deeper.pieces)
        found.pieces.push_back({piece.path, piece.size, box, piece.raw});
    }
    // A source with fewer axes is taken to be one of a stack.
    const Dims& chunk = inner.filters.empty() ? deeper.chunk : inner.chunk;
    if (!chunk.empty()) found.chunk.resize(header.shape.size(), 1);
    for (size_t i = 1; i <= std::min(chunk.size(), found.chunk.size()); ++i) {
      hsize_t& side = found.chunk[found.chunk.size() - i];
      side = std::max(side, chunk[chunk.size() - i]);
    }
  } catch (Error& error) {
    if (depth == 0) {
      error.cause += cat("; the virtual dataset ", quote(header.name), " of ", file_of(dataset),
                         " takes data from there");
    }
    error.at({.path = path, .dataset = name});
    throw;
  }
}

void check_external(hid_t dataset, hid_t creation, const Header& header, Elsewhere& found) {
  const Id type(CHECK_HDF5(H5Dget_type(dataset)));
  uint64_t left = volume(header.shape, CHECK_HDF5(H5Tget_size(type)));
  const int count = CHECK_HDF5(H5Pget_external_count(creation));
  const fs::path beside = fs::path(file_of(dataset)).parent_path();
  for (int i = 0; i < count && left > 0; ++i) {
    std::array<char, PATH_MAX + 1> name{};
    off_t offset = 0;
    hsize_t size = 0;
    CHECK_HDF5(H5Pget_external(creation, i, name.size() - 1, name.data(), &offset, &size));
    if (i == 0) {
      const std::vector<fs::path> set = folders_in("HDF5_EXTFILE_PREFIX", beside);
      const bool here = present(working_folder() / name.data());
      found.external_folder = !set.empty() ? set[0] : here ? working_folder() : beside;
    }
    const std::string path = fs::path(found.external_folder) / name.data();
    const File& file = Session::current().file(path);
    size = std::min<uint64_t>(size, left);
    left -= size;
    if (file.size() < size || file.size() - size < static_cast<uint64_t>(offset)) {
      throw Error(ErrorKind::Format,
                  cat("the dataset's external file is cut short: it has ", with_commas(file.size()),
                      " of ", with_commas(offset + size), " bytes"))
          .at({.path = file.path()});
    }
    found.pieces.push_back({file.path(), file.size(), {}, true});
    found.segments.push_back(
        {Session::current().files().number_of(file.path()), static_cast<uint64_t>(offset), size});
  }
}

}  // namespace

bool Elsewhere::Piece::supplies(const Box& wanted) const {
  for (size_t i = 0; i < std::min(box.start.size(), wanted.start.size()); ++i) {
    if (wanted.start[i] >= box.start[i] + box.count[i]) return false;
    if (box.start[i] >= wanted.start[i] + wanted.count[i]) return false;
  }
  return true;
}

Elsewhere check_reachable(hid_t dataset, const Header& header, const Limits& limits,
                          uint64_t depth) {
  const uint64_t deepest = std::min<uint64_t>(limits.nesting, 256);  // The stack's limit.
  if (depth > deepest) throw_past_limit("virtual datasets nest", "nesting", deepest);
  require_filters(header.filters);
  const uint64_t chunk_bytes = volume(header.chunk, header.element.bytes());
  if (!header.chunk.empty() && chunk_bytes > limits.chunk_bytes) {
    throw_past_limit(cat("a chunk has ", with_commas(chunk_bytes), " bytes"), "chunk_bytes",
                     limits.chunk_bytes);
  }
  Elsewhere found;
  const Id creation(CHECK_HDF5(H5Dget_create_plist(dataset)));
  if (header.external) check_external(dataset, creation, header, found);
  size_t mappings = 0;
  if (header.layout == H5D_VIRTUAL) CHECK_HDF5(H5Pget_virtual_count(creation, &mappings));
  for (size_t i = 0; i < mappings; ++i)
    check_mapping(dataset, creation, i, header, limits, depth, found);
  return found;
}

}  // namespace safeio::hdf5
