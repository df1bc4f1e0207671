#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sources/hdf5/contents.h"
#include "sources/hdf5/patterns.h"
#include "sources/hdf5/source_base.h"

namespace safeio::hdf5 {

/// Files with a group or a dataset for each sample. Only where each lies is kept, and its header is
/// read again with it.
class GroupSource : public SourceBase {
 public:
  /// Each field has a name and a pattern. All patterns have equally many stars.
  GroupSource(std::vector<std::string> paths,
              const std::vector<std::pair<std::string, std::string>>& fields, bool unpack,
              const Limits& limits);

  [[nodiscard]] int64_t size() const override { return std::ssize(samples_); }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override;
  [[nodiscard]] Location locate(int64_t position) const override;

  /// What the stars stand for.
  [[nodiscard]] const std::string& key(int64_t position) const { return samples_.at(position).key; }

 private:
  class SampleReader;
  class Survey;

  struct Entry {
    size_t file;
    std::string key;
  };

  /// A field of a sample: a dataset, or an attribute of an object.
  struct Spot {
    uint32_t volume = 0;
    uint32_t rest = 0;         ///< How many letters at the end of its path name no link.
    uint64_t address = kNone;  ///< kNone if it must be sought again, to learn what is wrong.
  };

  void add_file(size_t file, Tree& tree, std::vector<Survey>& surveys);
  Spot spot_of(const Tree::Found& found);
  [[nodiscard]] std::optional<Item> item_at(Tree& tree, const Tree::Found& found,
                                            const std::string& name) const;

  std::vector<std::string> paths_;
  std::vector<Pattern> patterns_;
  bool unpack_;
  mutable std::vector<std::atomic<bool>> cropped_;  ///< For each field, by `is_small_part`.
  bool as_image_files_ = false;  ///< Whether the first field is pixels of differing sizes.
  std::vector<Entry> samples_;
  std::vector<Spot> spots_;  ///< For each sample, each field's.
  std::vector<Volume> volumes_;
};

}  // namespace safeio::hdf5
