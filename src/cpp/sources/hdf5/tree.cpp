#include "sources/hdf5/tree.h"

#include <array>
#include <set>

#include "sources/hdf5/format/messages.h"
#include "sources/hdf5/format/superblock.h"
#include "sources/hdf5/other_files.h"

namespace safeio::hdf5 {

Handle Tree::root(const std::string& path) {
  if (!volumes_.contains(path)) volumes_.emplace(path, open_volume(access, path));
  const Volume& volume = volumes_[path];
  return {volume, volume.root};
}

std::shared_ptr<const Tree::Node> Tree::node(const Handle& handle) {
  if (const auto found = large_groups_.find(handle.key()); found != large_groups_.end())
    return found->second;
  const auto made = std::make_shared<Node>(Node{Object(access, handle)});
  const Object& object = made->object;
  constexpr std::array<std::string_view, 1> kSparse{"MATLAB_sparse"};
  made->has_data =
      object.is_group() ? !attributes_of(access, object, kSparse).empty() : object.is_dataset();
  if (object.is_group() && !made->has_data) made->links = links_of(access, object);
  if (made->links.size() > 16) {
    // The largest are the dearest to read again.
    const auto links = [](const auto& entry) { return entry.second->links.size(); };
    if (large_groups_.size() >= 32)
      large_groups_.erase(std::ranges::min_element(large_groups_, {}, links));
    large_groups_.emplace(handle.key(), made);
  }
  return made;
}

Handle Tree::target_of(const Handle& group, const Link& link, uint64_t& links_left) {
  if (link.target.empty()) return {group.volume, link.address};
  if (links_left-- == 0)
    throw_past_limit(cat("the links from ", quote(link.name), " go on"), "nesting", deepest());
  std::string why = "nothing is there";
  try {
    const std::string holder = access.files.set.path(group.volume.file);
    const Handle start =
        link.file.empty() ? group : root(find_beside(link.file, holder, "HDF5_EXT_PREFIX"));
    const Found found = follow(start, link.target, links_left);
    if (found.rest.empty()) return found.node->object.handle;
  } catch (const Error& error) {
    if (!error.skippable() || error.kind == ErrorKind::Limit) throw;
    why = error.cause;
  }
  throw format_error("link",
                     cat("the link to ", quote(link.target), link.file.empty() ? "" : " in ",
                         link.file, " cannot be followed: ", why),
                     "put what it points to back in place");
}

Tree::Found Tree::follow(Handle at, std::string_view path, uint64_t& links_left) {
  if (path.starts_with('/')) at.address = at.volume.root;
  for (std::shared_ptr<const Node> here = node(at);;) {
    path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
    const std::string_view name = path.substr(0, path.find('/'));
    if (name != ".") {
      const auto link = std::ranges::lower_bound(here->links, name, std::less(), &Link::name);
      if (name.empty() || link == here->links.end() || link->name != name)
        return {here, std::string(path)};
      here = node(target_of(here->object.handle, *link, links_left));
    }
    path.remove_prefix(name.size());
  }
}

Tree::Found Tree::find(const Handle& start, std::string_view path) {
  uint64_t links_left = deepest();
  return follow(start, path, links_left);
}

std::vector<std::string> Tree::names(const Handle& root) {
  struct Step {
    std::string path;
    uint64_t address, depth;
  };
  std::vector<std::string> names;
  std::set<uint64_t> seen;
  for (std::vector<Step> todo{{"", root.address, 0}}; !todo.empty();) {
    Step step = std::move(todo.back());
    todo.pop_back();
    if (seen.contains(step.address)) continue;
    std::shared_ptr<const Node> here;
    try {
      if (step.address != kNone) here = node({root.volume, step.address});
    } catch (const Error& error) {
      if (!error.skippable() || step.depth == 0) throw;  // Otherwise it comes again, with its name.
    }
    if (!here || here->has_data) {
      names.push_back(std::move(step.path));
      continue;
    }
    seen.insert(step.address);
    if (const uint64_t most = access.files.limits.nesting;
        step.depth > most && !here->links.empty())
      throw_past_limit("the file's groups nest", "nesting", most);
    for (auto link = here->links.rbegin(); link != here->links.rend(); ++link) {
      if (step.depth == 0 && (link->name == "#refs#" || link->name == "#subsystem#")) continue;
      todo.push_back({step.depth == 0 ? link->name : step.path + "/" + link->name,
                      link->target.empty() ? link->address : kNone, step.depth + 1});
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace safeio::hdf5
