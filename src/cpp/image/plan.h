#pragma once

// Plan, then decode. Steps turn their random choices into operations, knowing only the image's
// size. Each step runs once for a sample, so all of its fields get the same choices.

#include <memory>
#include <vector>

#include "base/rng.h"
#include "image/chain.h"
#include "image/points.h"
#include "image/volume.h"

namespace safeio {

/// Computes pixels in the middle of planning, for a step that must see them to go on.
class Evaluator {
 public:
  /// The result so far of one of the plan's chains, valid until the next call.
  virtual View evaluate(size_t chain) = 0;

  /// Further memory, which lasts as long as the sample.
  virtual Scratch& spare() = 0;

 protected:
  ~Evaluator() = default;
};

/// What is to be done to all the fields of one sample that have a role.
class Plan {
 public:
  std::vector<Chain> chains;     ///< Of the images and masks. The first is an image's.
  std::vector<Points> points;    ///< Of the boxes and keypoints.
  std::vector<size_t> box_rows;  ///< For each row of `boxes()`, its number as it was stored.
  BoxFormat box_format = BoxFormat::Corners;  ///< In which they are delivered.
  Volume volume;                              ///< In place of all those, for a recipe of volumes.
  Evaluator* evaluator = nullptr;

  /// The first field of boxes, or null.
  [[nodiscard]] Points* boxes();

  /// Removes the rows of `boxes()` for which `keep` is false, and with them those of the per-box
  /// fields, and of keypoints that have a row for each box.
  void keep_boxes(const std::vector<bool>& keep);

  /// The size of the image after the steps so far.
  [[nodiscard]] Size size() const { return chains[0].size(); }
  [[nodiscard]] int channels() const { return chains[0].channels(); }
  [[nodiscard]] Size checked_size(double width, double height) const {
    return chains[0].checked_size(width, height);
  }

  /// A change of geometry: calls `append(chain)` for every chain, and takes the points along `map`.
  template <class Append>
  void move(const PointMap& map, const Append& append) {
    require_one_scale();
    move_scaled(map, append);
  }

  /// As `move`, for an `append` that honours each chain's `scale`.
  template <class Append>
  void move_scaled(const PointMap& map, const Append& append) {
    for (Chain& chain : chains) append(chain);
    for (Points& field : points) field.move(map, size());
  }

  /// Throws a ConfigError if an image has another size than the first.
  void require_one_scale() const;

  /// A change of values that leaves everything in its place: calls `append(chain)` for images.
  template <class Append>
  void paint(const Append& append) {
    for (Chain& chain : chains) {
      if (chain.role() == Role::Image) append(chain);
    }
  }

  /// Appends a T{args...} to each image.
  template <class T, class... Args>
  void paint_with(const Args&... args) {
    paint([&](Chain& chain) { chain.add<T>(chain.size(), args...); });
  }

  void crop(Rect rect) {
    move_scaled(PointMap::shift(-rect.x, -rect.y),
                [=](Chain& chain) { chain.crop(chain.scaled(rect)); });
  }

  void mirror() {
    move_scaled(PointMap::mirror(size()), [](Chain& chain) { chain.mirror(); });
  }
};

/// What a step declares of the size of its output.
struct Sizing {
  enum Kind {
    Fixed,    ///< It is always `size`.
    OfInput,  ///< It is a function of the input's size.
    Random    ///< It depends on the draw.
  };

  Kind kind;
  Size size;

  static Sizing fixed(Size size) { return {Fixed, size}; }
  static Sizing of_input() { return {OfInput}; }
  static Sizing random() { return {Random}; }
};

/// What is known of the size of every image at some place in a recipe.
struct KnownSize {
  std::optional<Size> size;
  bool random =
      false;  ///< Without a size: whether it depends on the draw, and not just the record.
  bool operator==(const KnownSize&) const = default;
};

/// A transform with its settings. One step serves all threads.
class Step {
 public:
  virtual ~Step() = default;

  /// Draws this sample's choices from `rng`, and appends to `plan`. An image that the step cannot
  /// take is a SchemaError that gives both sizes.
  virtual void plan(Plan& plan, Rng& rng) const = 0;

  [[nodiscard]] virtual Sizing sizing() const { return Sizing::random(); }

  /// By default, what follows from `sizing`.
  [[nodiscard]] virtual KnownSize size_after(const KnownSize& before, const Limits& limits) const;

  /// Whether it changes a chain's `values` or retouches, which ties normalising to the workers.
  [[nodiscard]] virtual bool touches_values() const { return false; }
};

using Steps = std::vector<std::shared_ptr<Step>>;

}  // namespace safeio
