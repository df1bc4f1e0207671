#pragma once

// Plan, then decode. Steps turn their random choices into operations, knowing only the image's
// size. Each step runs once for a sample, so all of its fields get the same choices.

#include <memory>
#include <vector>

#include "base/rng.h"
#include "image/chain.h"
#include "image/points.h"

namespace safeio {

/// What is to be done to all the fields of one sample that have a role.
class Plan {
 public:
  std::vector<Chain> chains;   ///< Of the images and masks. The first is an image's.
  std::vector<Points> points;  ///< Of the boxes and keypoints.

  /// The size of the image after the steps so far.
  [[nodiscard]] Size size() const { return chains[0].size(); }
  [[nodiscard]] int channels() const { return chains[0].channels(); }
  [[nodiscard]] Size checked_size(double width, double height) const {
    return chains[0].checked_size(width, height);
  }

  /// A change of geometry: calls `append(chain)` for every chain, and takes the points along `map`.
  template <class Append>
  void move(const PointMap& map, const Append& append) {
    for (Chain& chain : chains) append(chain);
    for (Points& field : points) field.move(map, size());
  }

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
    move(PointMap::shift(-rect.x, -rect.y), [=](Chain& chain) { chain.crop(rect); });
  }

  void mirror() {
    move(PointMap::mirror(size()), [](Chain& chain) { chain.mirror(); });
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

/// A transform with its settings. One step serves all threads.
class Step {
 public:
  virtual ~Step() = default;

  /// Draws this sample's choices from `rng`, and appends to `plan`. An image that the step cannot
  /// take is a SchemaError that gives both sizes.
  virtual void plan(Plan& plan, Rng& rng) const = 0;

  [[nodiscard]] virtual Sizing sizing() const = 0;

  /// Whether it changes a chain's `values` or retouches, which ties normalising to the workers.
  [[nodiscard]] virtual bool touches_values() const { return false; }
};

using Steps = std::vector<std::shared_ptr<Step>>;

}  // namespace safeio
