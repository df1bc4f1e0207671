#include "driver/recipes.h"

#include "image/steps/affine.h"
#include "image/steps/erasing.h"
#include "image/steps/geometry.h"
#include "image/steps/mxnet.h"
#include "image/steps/perspective.h"
#include "image/steps/photometric.h"
#include "image/steps/policies.h"
#include "image/steps/timm.h"

namespace safeio::testing {
namespace {

using namespace steps;

constexpr int kKindsForAllRoles = 18, kMXNetColour = 20;

template <class T>
T one_of(Rng& rng, std::initializer_list<T> choices) {
  return choices.begin()[rng.between(0, static_cast<int>(choices.size()) - 1)];
}

/// Often tiny, since that is where vector kernels overrun.
Size any_size(Rng& rng) {
  const auto side = [&] { return rng.between(1, one_of(rng, {3, 20, 70})); };
  return {side(), side()};
}

Resizing any_resizing(Rng& rng) {
  using enum Filter;
  return {one_of(rng, {Nearest, Linear, Cubic, Area, Lanczos, NearestExact, AntialiasedLinear,
                       AntialiasedLinear, AntialiasedCubic}),
          rng.chance(0.5)};
}

Padding any_padding(Rng& rng) {
  const auto side = [&] { return rng.between(0, one_of(rng, {0, 2, 9})); };
  return {side(),           side(), side(), side(), static_cast<PadMode>(rng.between(0, 3)),
          {{1, 2, 3, 4}, 5}};
}

Canvas any_canvas(Rng& rng) {
  return {one_of(rng, {Filter::Nearest, Filter::Linear}), {{9, 8, 7, 6}, 5}};
}

std::shared_ptr<Step> any_mxnet_geometry(Rng& rng) {
  MXNetGeometry settings{.size = any_size(rng),
                         .resize = one_of(rng, {-1, 75}),
                         .inter_method = one_of(rng, {0, 1, 2, 3, 4, 9, 10}),
                         .max_rotate_angle = one_of(rng, {0, 40}),
                         .max_shear_ratio = one_of(rng, {0.0F, 0.2F}),
                         .pad = one_of(rng, {0, 4})};
  (rng.chance(0.5) ? settings.rand_crop : settings.random_resized_crop) = true;
  if (settings.random_resized_crop) settings.random_area = {0.1F, 1};
  return mxnet_geometry(settings);
}

Brush any_brush(Rng& rng) {
  return {one_of(rng, {Filter::Nearest, Filter::Linear, Filter::Cubic}),
          static_cast<Convention>(rng.between(0, 2)),
          {{9, 8, 7, 6}, 5}};
}

/// One of each kind.
std::vector<Operation> all_operations(Rng& rng) {
  using enum Operation::Kind;
  std::vector<Operation> operations;
  for (int number = 0; number <= static_cast<int>(BlurUpTo); ++number) {
    const auto kind = static_cast<Operation::Kind>(number);
    const double slope = kind == Rotate || kind == Solarize ? 180 : kind == Posterize ? 8 : 2;
    const Magnitude magnitude{.levels = {0.25, 0.5, 1},
                              .deviation = one_of(rng, {0.0, 0.3}),
                              .slope = slope,
                              .either_sign = kind <= Rotate};
    operations.push_back({kind, 0.9, magnitude, {any_brush(rng), any_brush(rng)}});
  }
  return operations;
}

std::shared_ptr<Step> any_policy(Rng& rng) {
  std::vector<std::vector<Operation>> choices;
  for (const Operation& operation : all_operations(rng)) choices.push_back({operation});
  const std::vector<double> weights(rng.chance(0.5) ? choices.size() : 0, 1);
  return policy(choices, rng.between(1, 5), weights);
}

std::shared_ptr<Step> step_of_kind(int kind, int channels, Rng& rng) {
  const Patch patch{0.8, {0.02, 0.9}, {0.3, 3.3}, {1, rng.between(1, 3)}};
  switch (kind) {
    case 0:
      return resize_shorter(rng.between(1, 40), 90, any_resizing(rng));
    case 1:
      return center_crop(any_size(rng));
    case 2:
      return random_crop(any_size(rng), any_padding(rng), true);
    case 3:
      return random_mirror(0.5);
    case 4:
      return random_vertical_flip(0.5);
    case 5:
      return border(any_padding(rng));
    case 6:
      return random_rotation({-180, 180}, rng.chance(0.5), any_canvas(rng));
    case 7:
      return random_affine({-30, 30}, {0.4, 0.4}, {0.3, 3}, {-20, 20}, {0, 9}, any_canvas(rng));
    case 8:
      return colour_jitter({0, 2}, {0, 2}, {0, 2}, {-0.5, 0.5});
    case 9:
      return random_grey(0.7);
    case 10:
      return gaussian_blur({one_of(rng, {1, 3, 9}), one_of(rng, {1, 5})}, {0.1, 2});
    case 11:
      return erase_pixels(patch, {5, 6, 7, 8});
    case 12:
      return random_levels(0.9, {static_cast<LevelChange::Kind>(rng.between(0, 6)), 3});
    case 13:
      return random_sharpness(0.9, rng.uniform(0, 3));
    case 14:
      return random_perspective(rng.uniform(), 0.9, any_brush(rng));
    case 15:
      return any_policy(rng);
    case 16:
      return resize_keeping_ratio({40, 30}, 0, {0.5, {0.5, 2}, true, 0.5, {0.8, 1.2}},
                                  any_resizing(rng));
    case 17:
      return crop_or_pad(any_size(rng), any_padding(rng), rng.chance(0.5));
    case kKindsForAllRoles:
      return augmix(all_operations(rng), rng.between(1, 3), rng.between(0, 2), 0.5);
    case 19:
      return any_mxnet_geometry(rng);
    case kMXNetColour:
      if (channels == 3) return mxnet_colour({0.4F, 0.4F, 0.4F, 0.1F, 30, 40, 50});
      [[fallthrough]];
    default:
      return mxnet_lighting(0.3F, 20);
  }
}

}  // namespace

Recipe random_recipe(uint64_t number) {
  Rng rng(number, 0, 0);
  const int kind = static_cast<int>(number % kKindsOfStep);
  Recipe recipe{.channels = kind == kMXNetColour ? 3 : one_of(rng, {1, 3, 3, 4}),
                .exif = rng.chance(0.8),
                .reduced_decode = rng.chance(0.2),
                .seek_bytes = one_of<uint64_t>(rng, {2000, 1 << 20})};
  // A cached image is decoded at full size, and so would differ from a reduced one.
  if (!recipe.reduced_decode) recipe.cache_bytes = one_of<uint64_t>(rng, {0, 0, 60'000});
  recipe.outputs[0].format = {.dtype = one_of(rng, {kUInt8, kInt8, kFloat16, kBFloat16, kFloat32}),
                              .channels_last = rng.chance(0.5),
                              .values = {{120, 110, 100, 0}, {0.5F, 0.4F, 0.3F, 1}}};
  Steps& all = recipe.branches[0].steps;
  const auto add = [&](int chosen) { all.push_back(step_of_kind(chosen, recipe.channels, rng)); };
  if (rng.chance(0.5)) add(rng.between(0, 5));
  add(kind);
  if (rng.chance(0.5)) add(rng.between(0, kKindsOfStep - 1));
  const Size size = any_size(rng);
  all.push_back(one_of(rng, {resize_to(size, any_resizing(rng)), center_crop(size),
                             random_resized_crop(size, {0.01, 1}, {0.5, 2}, any_resizing(rng))}));
  if (rng.chance(0.5)) all.push_back(random_mirror(0.5));
  if (rng.chance(0.3))
    all.push_back(erase_values({1, {0.1, 0.9}, {0.5, 2}}, {}, {1, 1, 1, 1}, rng.chance(0.3)));
  return recipe;
}

Recipe random_views(uint64_t number) {
  Rng rng(number, 1, 0);
  const auto any_step = [&] { return step_of_kind(rng.between(0, kKindsForAllRoles - 1), 3, rng); };
  Recipe recipe{.branches = {{{any_step()}}}, .outputs = {}};
  for (int view = 0; view < 2; ++view)
    recipe.branches.push_back({{any_step(), resize_to(any_size(rng), any_resizing(rng))}});
  size_t field = 0;
  for (const Role role : {Role::Image, Role::Mask, Role::Boxes, Role::Keypoints}) {
    for (const size_t branch : {1, 2}) recipe.outputs.push_back({field, role, branch});
    ++field;
  }
  return recipe;
}

}  // namespace safeio::testing
