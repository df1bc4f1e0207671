#include "sources/hdf5/other_files.h"

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "storage/errand.h"
#include "storage/storage.h"

namespace safeio::hdf5 {
namespace {

namespace fs = std::filesystem;

bool present(const fs::path& path) {
  return blocking(path.native(), [path] {
    std::error_code ignored;
    return fs::exists(path, ignored);
  });
}

fs::path resolved(const fs::path& path) {
  return blocking(path.native(), [path] {
    std::error_code ignored;
    return fs::canonical(path, ignored);
  });
}

fs::path working_folder() {
  std::error_code ignored;
  return fs::current_path(ignored);
}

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

}  // namespace

std::string find_beside(const std::string& name, const std::string& holder, const char* variable) {
  const fs::path given = name, beside = fs::path(holder).parent_path();
  if (is_url(holder))
    return holder.substr(0, holder.rfind('/') + 1) +
           (given.is_absolute() ? given.filename() : given).native();
  if (given.is_absolute() && present(given)) return name;
  std::vector<fs::path> folders = folders_in(variable, beside);
  folders.insert(folders.end(), {beside, working_folder(), resolved(holder).parent_path()});
  for (const fs::path& folder : folders) {
    const fs::path path = folder / (given.is_absolute() ? given.filename() : given);
    if (present(path)) return path;
  }
  return beside / given;
}

std::string external_folder(const std::string& name, const std::string& holder) {
  if (is_url(holder)) return holder.substr(0, holder.rfind('/'));
  const fs::path beside = fs::path(holder).parent_path();
  const std::vector<fs::path> set = folders_in("HDF5_EXTFILE_PREFIX", beside);
  return !set.empty() ? set[0] : present(working_folder() / name) ? working_folder() : beside;
}

}  // namespace safeio::hdf5
