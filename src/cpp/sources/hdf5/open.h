#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/limits.h"
#include "sources/hdf5/element.h"
#include "sources/hdf5/filters.h"
#include "storage/file.h"

// Opening files and datasets, and describing them. Callers are in a Session.
namespace safeio::hdf5 {

/// What a dataset's header says.
struct Header {
  std::string name;
  Dims shape;
  Element element;
  H5D_layout_t layout = H5D_CONTIGUOUS;
  bool external = false;  ///< The bytes lie in plain files of their own.
  Dims chunk;
  std::vector<Filter> filters;
  std::string matlab_class;  ///< Of a variable in a .mat file.
};

bool has_signature(const File& file);

/// Opens for reading. If it is no HDF5 file, the error says what it is.
Id open_file(const std::string& path);

/// Nothing if the file has no dataset of that name. A link that leads nowhere is an error.
std::optional<Id> find_dataset(hid_t file, const std::string& name, const Limits& limits,
                               const std::string& external_folder = {});

/// As `find_dataset`, but its absence is an error too.
Id open_dataset(hid_t file, const std::string& name, const Limits& limits,
                const std::string& external_folder = {});

/// The absolute path of the file that holds an object, which a link may have led to.
std::string file_of(hid_t object);

Dims shape_of(hid_t space);

Header header_of(hid_t dataset, const std::string& name);

/// The names of the links in all groups of a file, sorted, but for those of MATLAB's own.
std::vector<std::string> link_names(hid_t file, const Limits& limits);

}  // namespace safeio::hdf5
