#pragma once

#include <optional>

#include "base/sample_store.h"
#include "engine/stats.h"
#include "image/decoder.h"
#include "image/plan.h"
#include "sources/source.h"

namespace safeio {

/// What to do with a source's first field.
struct ImageRecipe {
  Steps steps;
  int channels = 3;
  bool exif = true;
  OutputFormat format;
  bool reduced_decode = false;  ///< Lets JPEGs shrink while they are decoded.
  uint64_t seek_bytes = 0;      ///< The budget for entry points into JPEGs.
  uint64_t cache_bytes = 0;     ///< The budget for decoded images.
};

/// A recipe with what all workers remember about the source's images.
struct ImageShared {
  ImageShared(ImageRecipe recipe, const Source& source);

  ImageRecipe recipe;
  SampleStore seek_index, cache;
};

/// One thread's way from a sample's first field, encoded or an array of pixels, into the batch.
class ImageStage {
 public:
  ImageStage(ImageShared& shared, const Source& source);

  /// Reads the header and makes the random choices. Returns the output's size. `stored` must stay
  /// valid for `render`, with a Scratch's slack if it is an array.
  Size plan(Bytes stored, Rng rng);

  void render(int64_t position, uint8_t* into, std::vector<Notice>& notices, Stopwatch& watch);

  /// The output's size, if it is the same for every image.
  std::optional<Size> fixed_size();

 private:
  void plan_for(Size size, Rng rng);
  View array_pixels(Rect rect);
  View decoded_pixels(int64_t position);

  ImageShared& shared_;
  const Source& source_;
  Size array_size_;
  int array_channels_ = 0;  ///< 0 for encoded images.
  bool array_planar_ = false;
  Bytes stored_;
  Decoder decoder_;
  Plan plan_;
  Workspace workspace_;
};

}  // namespace safeio
