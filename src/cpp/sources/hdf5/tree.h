#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sources/hdf5/format/links.h"

namespace safeio::hdf5 {

class Dataset;

/// Finds objects by their paths, through links of every kind. One thread uses it, and not for long.
class Tree {
 public:
  explicit Tree(Access& access) : access(access) {}

  /// An object, with its links unless it is a dataset or a sparse matrix.
  struct Node {
    Object object;
    bool has_data = false;
    std::vector<Link> links;
  };

  struct Found {
    std::shared_ptr<const Node> node;
    std::string rest;  ///< Of the path, where no link leads further: a member, perhaps.
  };

  Handle root(const std::string& path);
  std::shared_ptr<const Node> node(const Handle& handle);

  /// Goes as far along `path` as there are links. One that leads nowhere is an error.
  Found find(const Handle& start, std::string_view path);

  /// The paths of all that may be datasets, sorted, but for MATLAB's own.
  std::vector<std::string> names(const Handle& root);

  /// The deepest that links, groups and virtual datasets may nest. The stack sets a limit too.
  [[nodiscard]] uint64_t deepest() const {
    return std::min<uint64_t>(access.files.limits.nesting, 256);
  }

  Access& access;
  /// The sources of virtual datasets, each of which is opened once.
  std::map<std::pair<size_t, uint64_t>, std::shared_ptr<const Dataset>> sources;

 private:
  Found follow(Handle at, std::string_view path, uint64_t& links_left);
  Handle target_of(const Handle& group, const Link& link, uint64_t& links_left);

  std::map<std::string, Volume> volumes_;
  std::map<std::pair<size_t, uint64_t>, std::shared_ptr<const Node>> large_groups_;
};

}  // namespace safeio::hdf5
