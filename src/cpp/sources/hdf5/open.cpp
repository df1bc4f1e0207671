#include "sources/hdf5/open.h"

#include <algorithm>
#include <array>

#include "io/sniff.h"
#include "sources/hdf5/file_driver.h"
#include "sources/hdf5/filter_registry.h"
#include "sources/hdf5/session.h"

namespace safeio::hdf5 {
namespace {

constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";

Error not_hdf5(const File& file) {
  std::array<uint8_t, 512> buffer{};
  const Bytes start(buffer.data(), file.read_some(0, buffer.data(), buffer.size()));
  const std::string_view text = as_text(start);
  const Content content = identify(start);
  Error error(ErrorKind::Format, "this is not an HDF5 file: it holds " + describe(start),
              "check the path; if it is right, copy or download the file again");
  if (content == Content::HDF5) {
    error.cause = "the HDF5 file is cut short or damaged: its signature is incomplete";
    error.fault = Fault::CutShort;
  } else if (text.empty()) {
    error.cause = "this is not an HDF5 file: it is empty";
    error.fault = Fault::CutShort;
  } else if (text.starts_with("MATLAB")) {
    error.hint =
        "in MATLAB, save it again with save(..., '-v7.3'); or read it with scipy.io.loadmat";
  } else if (content == Content::NumPy) {
    error.hint = "read it with numpy.load, and write its arrays with h5py";
  } else if (content == Content::Compressed) {
    error.hint = "decompress it first";
  } else if (content == Content::RecordIO) {
    error.hint = "open it with safeio.RecordSource";
  }
  return error;
}

/// Says where a soft or external link was meant to lead, if `name` is one.
void explain_link(hid_t file, const std::string& name, Error& error) {
  H5L_info_t link{};
  if (H5Lget_info(file, name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) return;
  std::string value(link.u.val_size, '\0');
  CHECK_HDF5(H5Lget_val(file, name.c_str(), value.data(), value.size(), H5P_DEFAULT));
  const char *other_file = nullptr, *target = value.c_str();
  if (link.type == H5L_TYPE_EXTERNAL)
    CHECK_HDF5(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &target));
  error.cause = cat("the link to ", quote(target), other_file != nullptr ? " in " : "",
                    other_file != nullptr ? other_file : "", " cannot be followed: ", error.cause);
  if (error.hint.empty()) error.hint = "put what it points to back in place";
}

std::string text_attribute(hid_t object, const char* name) {
  if (CHECK_HDF5(H5Aexists(object, name)) == 0) return {};
  const Id attribute(CHECK_HDF5(H5Aopen(object, name, H5P_DEFAULT)));
  const Id type(CHECK_HDF5(H5Aget_type(attribute))), space(CHECK_HDF5(H5Aget_space(attribute)));
  std::array<char, 256> text{};
  if (CHECK_HDF5(H5Tget_class(type)) != H5T_STRING || CHECK_HDF5(H5Tis_variable_str(type)) > 0 ||
      CHECK_HDF5(H5Tget_size(type)) >= text.size() ||
      CHECK_HDF5(H5Sget_simple_extent_npoints(space)) != 1) {
    return {};
  }
  CHECK_HDF5(H5Aread(attribute, type, text.data()));
  return text.data();
}

/// MATLAB stores several things as integers that are no numbers.
void read_matlab_marks(hid_t dataset, Header& header) {
  header.matlab_class = text_attribute(dataset, "MATLAB_class");
  if (header.matlab_class.empty()) return;
  std::string& refusal = header.element.refusal;
  if (CHECK_HDF5(H5Aexists(dataset, "MATLAB_empty")) > 0) {
    refusal = "an empty MATLAB array";
  } else if (header.matlab_class == "char") {
    refusal = "MATLAB text";
  } else if (header.matlab_class == "cell") {
    refusal = "a MATLAB cell array";
  } else if (CHECK_HDF5(H5Aexists(dataset, "MATLAB_object_decode")) > 0) {
    refusal = cat("a MATLAB ", header.matlab_class, " object");
  }
}

struct Visit {
  uint64_t deepest;
  std::vector<std::string> names;
  bool too_deep = false;
};

herr_t keep_name(hid_t /*group*/, const char* path, const H5L_info_t* /*link*/,
                 void* data) noexcept {
  auto& visit = *static_cast<Visit*>(data);
  const std::string_view name = path;
  visit.too_deep = static_cast<uint64_t>(std::ranges::count(name, '/')) > visit.deepest;
  if (visit.too_deep) return 1;
  try {
    if (!name.starts_with("#refs#") && !name.starts_with("#subsystem#"))
      visit.names.emplace_back(name);
    return 0;
  } catch (const std::bad_alloc&) {
    return -1;
  }
}

}  // namespace

// The signature follows a user block of 0, 512, 1,024, 2,048... bytes.
bool has_signature(const File& file) {
  for (uint64_t at = 0; at < file.size(); at = std::max<uint64_t>(2 * at, 512)) {
    std::array<uint8_t, kSignature.size()> found{};
    file.read_some(at, found.data(), found.size());
    if (as_text(found) == kSignature) return true;
  }
  return false;
}

Id open_file(const std::string& path) {
  const File& file = Session::current().file(path);
  try {
    if (!has_signature(file)) throw not_hdf5(file);
    return Id(CHECK_HDF5(H5Fopen(path.c_str(), H5F_ACC_RDONLY, session_file_access())));
  } catch (Error& error) {
    if (error.kind == ErrorKind::HDF5 && error.hint.empty()) {
      error.cause = "the HDF5 file's header is damaged or cut short: " + error.cause;
      error.hint = "copy or download it again; if its writer was killed, write it again";
      error.fault = Fault::CutShort;
    }
    error.at({.path = path});
    throw;
  }
}

std::optional<Id> find_dataset(hid_t file, const std::string& name, const Limits& limits,
                               const std::string& external_folder) {
  const Id access(CHECK_HDF5(H5Pcreate(H5P_DATASET_ACCESS)));
  // Links are followed by recursion, so the stack sets a limit too.
  const uint64_t most_links = std::min<uint64_t>(limits.nesting, 256);
  CHECK_HDF5(H5Pset_nlinks(access, most_links));
  std::string path;
  try {
    // A step at a time, since H5Lexists fails where a group on the way is absent.
    for (size_t end = 0; end != std::string::npos;) {
      end = name.find('/', end + 1);
      path = name.substr(0, end);
      if (path.empty() || CHECK_HDF5(H5Lexists(file, path.c_str(), access)) == 0) return {};
      const Id object(CHECK_HDF5(H5Oopen(file, path.c_str(), access)));
      const H5I_type_t wanted = end == std::string::npos ? H5I_DATASET : H5I_GROUP;
      if (CHECK_HDF5(H5Iget_type(object)) != wanted) return {};
      if (wanted == H5I_GROUP) continue;
      // Chunks are cached by us, but for those that only HDF5 can take apart.
      const Id type(CHECK_HDF5(H5Dget_type(object)));
      const bool varying = CHECK_HDF5(H5Tget_class(type)) == H5T_VLEN;
      CHECK_HDF5(H5Pset_chunk_cache(access, 521, varying ? 1 << 20 : 0, 0.75));
    }
    if (!external_folder.empty()) CHECK_HDF5(H5Pset_efile_prefix(access, external_folder.c_str()));
    return Id(CHECK_HDF5(H5Dopen2(file, name.c_str(), access)));
  } catch (Error& error) {
    error.where.dataset = name;
    if (error.fault == Fault::TooManyLinks)
      throw_past_limit(cat("the links from ", quote(name), " go on"), "nesting", most_links);
    explain_link(file, path, error);
    throw;
  }
}

Id open_dataset(hid_t file, const std::string& name, const Limits& limits,
                const std::string& external_folder) {
  std::optional<Id> dataset = find_dataset(file, name, limits, external_folder);
  if (!dataset) throw Error(ErrorKind::Schema, cat("the file has no dataset ", quote(name)));
  return *std::move(dataset);
}

std::string file_of(hid_t object) {
  const std::string name =
      text_from([&](char* to, size_t size) { return CHECK_HDF5(H5Fget_name(object, to, size)); });
  return Session::absolute_name(name);
}

Dims shape_of(hid_t space) {
  Dims shape(static_cast<size_t>(CHECK_HDF5(H5Sget_simple_extent_ndims(space))));
  CHECK_HDF5(H5Sget_simple_extent_dims(space, shape.data(), nullptr));
  return shape;
}

Header header_of(hid_t dataset, const std::string& name) {
  const Id space(CHECK_HDF5(H5Dget_space(dataset))), type(CHECK_HDF5(H5Dget_type(dataset)));
  const Id creation(CHECK_HDF5(H5Dget_create_plist(dataset)));
  Header header{.name = name,
                .shape = shape_of(space),
                .element = element_of(type),
                .layout = CHECK_HDF5(H5Pget_layout(creation)),
                .external = CHECK_HDF5(H5Pget_external_count(creation)) > 0};
  if (CHECK_HDF5(H5Sget_simple_extent_type(space)) == H5S_NULL) header.element.refusal = "no data";
  if (header.layout == H5D_CHUNKED) {
    header.chunk.resize(header.shape.size());
    const int rank = static_cast<int>(header.chunk.size());
    if (CHECK_HDF5(H5Pget_chunk(creation, rank, header.chunk.data())) != rank ||
        volume(header.chunk) == 0) {
      throw Error(ErrorKind::Format, "the dataset's header is damaged: its chunks do not fit it");
    }
    header.filters = filters_of(creation);
  }
  read_matlab_marks(dataset, header);
  return header;
}

std::vector<std::string> link_names(hid_t file, const Limits& limits) {
  Visit visit{limits.nesting};
  CHECK_HDF5(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, keep_name, &visit));
  if (visit.too_deep) throw_past_limit("the file's groups nest", "nesting", limits.nesting);
  std::ranges::sort(visit.names);
  return std::move(visit.names);
}

}  // namespace safeio::hdf5
