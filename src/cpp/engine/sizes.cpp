#include "engine/sizes.h"

#include <algorithm>

#include <map>
#include "engine/renderer.h"
#include "sources/sample_reader.h"
#include "storage/wishes.h"

namespace safeio {
namespace {

constexpr const char* kHint = "end the transforms with a crop or with Resize((height, width))";

std::string show(Size size) { return cat(size.width, "x", size.height); }

std::vector<KnownSize> declared_sizes(const Recipe& recipe, const Input& image,
                                      const Limits& limits) {
  std::vector<KnownSize> sizes;
  for (const Branch& branch : recipe.branches) {
    KnownSize size{image.encoded ? std::nullopt : std::optional(image.size)};
    if (!sizes.empty()) size = sizes[branch.parent];
    for (const auto& step : branch.steps) size = step->size_after(size, limits);
    sizes.push_back(size);
  }
  return sizes;
}

/// What the first few good samples show. It looks at more only while there is none.
struct Survey {
  Survey(const Recipe& recipe, std::vector<Input>& inputs, const Source& source,
         std::span<const int64_t> first)
      : sizes(recipe.branches.size()) {
    constexpr int64_t kEnough = 32, kMostExceptions = 256;
    Renderer renderer(recipe, inputs, source.limits());
    SampleReader reader(source);
    Stopwatch watch;
    const int64_t listed = std::ssize(first), enough = listed > 0 ? listed : kEnough;
    const ReadAhead ahead([&] {
      const std::unique_ptr<Reader> scout = source.reader();
      for (int64_t i = 0; i < enough; ++i) {
        const int64_t position = i < listed ? first[i] : i;
        if (position >= 0 && position < source.size()) scout->will_need(position);
      }
    });
    for (int64_t i = 0; i < listed + source.size() && (i < enough || sizes[0].empty()); ++i) {
      const int64_t position = i < listed ? first[i] : i - listed;
      if (position < 0 || position >= source.size()) continue;
      try {
        renderer.plan(reader.read(position), position, Rng(0, 0, i), watch);
      } catch (Error& error) {
        if (!error.skippable()) throw;
        if (!first_failure) first_failure = error.at(source.locate(position));
        // Python code that fails this often has a bug, and need not be tried on a million more.
        if (error.origin && i >= kMostExceptions) throw Error(*first_failure);
        continue;
      }
      for (size_t branch = 0; branch < sizes.size(); ++branch)
        sizes[branch].push_back(renderer.size(branch));
      for (size_t number = 0; number < renderer.images().size(); ++number) {
        const StoredImage& image = renderer.images()[number];
        Input& input = inputs[&image.input() - inputs.data()];
        scales[input.field].push_back(renderer.scale(number));
        if (is_encoded_mask(input) && image.bits() > 8) input.type.dtype = kUInt16;
      }
    }
  }

  static bool is_encoded_mask(const Input& input) {
    return input.encoded && input.role == Role::Mask;
  }

  std::vector<std::vector<Size>> sizes;       ///< For each branch.
  std::map<size_t, std::vector<int>> scales;  ///< For each field.
  std::optional<Error> first_failure;
};

/// The size of most of the samples or, where it depends on the draw, of all.
Size usual_size(const std::vector<Size>& sizes, bool random, const Source& source) {
  const Size usual = commonest(sizes);
  const auto other = std::ranges::find_if(sizes, [&](Size size) { return size != usual; });
  if (other == sizes.end() || (!random && 2 * std::ranges::count(sizes, usual) > std::ssize(sizes)))
    return usual;
  throw Error(ErrorKind::Schema,
              cat("the images of a batch must have one size, but these come out as ", show(usual),
                  ", ", show(*other), " and so on"),
              kHint)
      .at({.path = source.locate(0).path});
}

}  // namespace

std::vector<KnownSize> settle_sizes(const Recipe& recipe, std::vector<Input>& inputs,
                                    const Source& source, size_t batch_size,
                                    std::span<const int64_t> first_positions) {
  std::vector<KnownSize> sizes = declared_sizes(recipe, inputs[0], source.limits());
  const auto is_open = [&](const Output& output) {
    return batch_size > 1 && recipe.pad_to == 0 && !sizes[output.branch].size;
  };
  if (recipe.pad_to > 0) sizes.assign(sizes.size(), {});
  for (Input& input : std::span(inputs).subspan(1)) input.scale = input.role == Role::Image ? 0 : 1;
  // Arrays whose sizes disagree do so in every sample.
  const auto is_misfit = [&](const Input& input) {
    return has_pixels(input.role) && !input.encoded && !inputs[0].encoded &&
           input.size != inputs[0].size;
  };
  const bool misfits = std::ranges::any_of(inputs, is_misfit);
  if (!misfits && std::ranges::count(inputs, 0, &Input::scale) == 0 &&
      std::ranges::none_of(recipe.outputs, is_open) &&
      std::ranges::none_of(inputs, Survey::is_encoded_mask)) {
    return sizes;
  }
  Survey survey(recipe, inputs, source, first_positions);
  if (survey.sizes[0].empty() && survey.first_failure) {
    survey.first_failure->cause += "; the source has no good sample";
    throw *std::move(survey.first_failure);
  }
  for (Input& input : inputs) {
    const std::vector<int>& seen = survey.scales[input.field];
    input.scale = seen.empty() ? 1 : commonest(seen);
  }
  for (const Output& output : recipe.outputs) {
    if (!is_open(output)) continue;
    const std::vector<Size>& seen = survey.sizes[output.branch];
    KnownSize& size = sizes[output.branch];
    size.size = seen.empty() ? Size{1, 1} : usual_size(seen, size.random, source);
  }
  return sizes;
}

Error wrong_size(const KnownSize& expected, Size size) {
  if (expected.random) {
    return {ErrorKind::Config,
            cat("the images of a batch must have one size, but the transforms drew ",
                show(*expected.size), " for some and ", show(size), " for another"),
            kHint};
  }
  return {ErrorKind::Schema,
          cat("the image comes out as ", show(size), ", but the others as ", show(*expected.size)),
          kHint};
}

}  // namespace safeio
