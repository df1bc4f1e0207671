#pragma once

#include <optional>
#include <vector>

#include "image/plan.h"
#include "image/values.h"

namespace safeio {

struct JpegStores;

/// Steps that follow those of another branch. Without views a recipe has one. With them, each view
/// ends a branch of its own, and what they share is drawn and computed once.
struct Branch {
  Steps steps;
  size_t parent = 0;  ///< An earlier branch. The first has none.
};

/// One array of a batch: a field after the steps up to the end of a branch.
struct Output {
  size_t field = 0;
  Role role = Role::Image;
  size_t branch = 0;    ///< One that no other follows.
  OutputFormat format;  ///< For an image.
  PixelType pixels;     ///< Of an image, before the steps. No channels means the recipe's.
  int channels = 0;     ///< After the steps, if those change them.
};

/// MixUp or CutMix, or a choice among them, which act on a whole batch.
struct Mixing {
  enum class Kind { None, MixUp, CutMix };

  std::vector<Kind> kinds;
  std::vector<double> alphas, weights;  ///< For each of the kinds.
  size_t label_field = 0;
  int64_t classes = 0;
};

/// What to make of a source's fields. Those without an output are delivered as they are stored.
struct Recipe {
  std::vector<Branch> branches{1};
  /// In the order of the fields, and then of the views. The steps' sizes are the first image's.
  std::vector<Output> outputs{1};
  int channels = 3;
  bool exif = true;
  bool reduced_decode = false;  ///< Lets JPEGs shrink while they are decoded.
  uint64_t seek_bytes = 0;      ///< The budget for entry points into JPEGs.
  uint64_t cache_bytes = 0;     ///< The budget for decoded images.
  bool keep_depth = false;      ///< Whether an image of another type is an error, and not cut.
  bool keep_channels = false;   ///< Likewise for other channels, but for grey among RGB.
  bool fill_truncated = false;
  std::optional<Mixing> mixing;
  int pad_to = 0;  ///< If set, images keep their own sizes, within a multiple of this.
  std::shared_ptr<JpegStores> jpeg_stores;
};

}  // namespace safeio
