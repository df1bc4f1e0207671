#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sources/hdf5/open.h"

// Looking into a file without making a source of it. These start a Session themselves.
namespace safeio::hdf5 {

/// The headers of those of `names` that are datasets; without `names`, of all the file's datasets.
/// In that case one that cannot be opened has the reason as its element's refusal.
std::vector<Header> read_headers(const std::string& path,
                                 const std::optional<std::vector<std::string>>& names,
                                 const Limits& limits);

struct Array {
  DType dtype;
  Dims shape;
  std::vector<uint8_t> bytes;
};

/// A whole dataset of numbers, of any rank.
Array read_array(const std::string& path, const std::string& name, const Limits& limits);

/// A dataset that holds one string.
std::string read_text(const std::string& path, const std::string& name, const Limits& limits);

}  // namespace safeio::hdf5
