#pragma once

#include <memory>

#include "sources/annotated/annotations.h"

namespace safeio::annotated {

struct Coco {
  struct Category {
    int64_t id = 0;
    std::string name;
  };

  std::shared_ptr<Annotations> annotations;
  std::vector<Category> categories;  ///< An object's `category` is a place in this.
};

/// What to keep beside the boxes. What is not kept is not looked at.
struct Wanted {
  bool masks = false, keypoints = false;
};

/// Reads a COCO file. A fault in one image or annotation becomes that image's damage.
Coco read_coco(const std::string& path, Wanted wanted);

}  // namespace safeio::annotated
