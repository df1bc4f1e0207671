#include "sources/annotated/coco_masks.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace safeio::annotated {
namespace {

/// Each character holds five bits of a signed number, the lowest first, and a sixth that says that
/// more follow. From the fourth on, a number is the difference from the one two before it.
bool unpack_runs(std::string_view text, std::vector<double>& runs) {
  runs.clear();
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int64_t bits = letter - '0';
    if (bits < 0 || bits > 63 || shift > 35) return false;
    value |= (bits & 31) << shift;
    shift += 5;
    if ((bits & 32) != 0) continue;
    if ((bits & 16) != 0) value -= int64_t{1} << shift;
    runs.push_back(static_cast<double>(value) + (runs.size() > 2 ? runs[runs.size() - 2] : 0));
    value = shift = 0;
  }
  return shift == 0;
}

bool are_counts(const std::vector<double>& numbers) {
  return std::ranges::all_of(numbers, [](double value) {
    return value >= 0 && value <= INT32_MAX && value == std::floor(value);
  });
}

void enclose_runs(std::array<float, 4>& hull, const std::vector<double>& runs, double height) {
  double start = 0;
  for (size_t i = 0; i < runs.size(); start += runs[i++]) {
    if (i % 2 == 0 || runs[i] == 0) continue;
    const double last = start + runs[i] - 1;
    const double left = std::floor(start / height), right = std::floor(last / height);
    enclose(hull, left == right
                      ? std::array{left, start - left * height, left + 1, last - left * height + 1}
                      : std::array{left, 0.0, right + 1, height});
  }
}

}  // namespace

std::string SegmentationReader::read(JsonValue& value, Annotations::Object& object,
                                     std::array<float, 4>& hull) {
  object.form = Annotations::Shape::None;
  object.shape = {};
  if (is(value, JsonType::array)) return read_polygons(value, object, hull);
  if (is(value, JsonType::object)) return read_runs(value, object, hull);
  return is(value, JsonType::null) ? "" : "has a segmentation that is neither polygons nor runs";
}

std::string SegmentationReader::read_polygons(JsonValue& value, Annotations::Object& object,
                                              std::array<float, 4>& hull) {
  bool good = true, paired = true;
  const auto add = [&](const std::vector<double>& corners) {
    paired &= corners.size() % 2 == 0;
    if (!good || !paired || corners.empty()) return;
    into_.add_polygon(object, corners);
    enclose(hull, corners);
  };
  loose_.clear();  // Some tools write one polygon without a list around it, or as [[x, y], ...].
  for (JsonValue item : value.get_array()) {
    if (is(item, JsonType::array)) {
      good &= numbers_in(item, kFarthest, numbers_);
      if (numbers_.size() != 2) add(numbers_);
      if (numbers_.size() == 2) loose_.insert(loose_.end(), numbers_.begin(), numbers_.end());
    } else {
      loose_.push_back(number_in(item).value_or(NAN));
      good &= std::abs(loose_.back()) <= kFarthest;
    }
  }
  if (object.form == Annotations::Shape::None) add(loose_);
  if (!good) return "has a polygon that holds something other than coordinates";
  return paired ? "" : "has a polygon with an odd count of numbers";
}

std::string SegmentationReader::read_runs(JsonValue& value, Annotations::Object& object,
                                          std::array<float, 4>& hull) {
  std::vector<double>&size = loose_, &runs = numbers_;
  bool sized = false, counted = false;
  for (auto field : value.get_object()) {
    const std::string_view key = field.unescaped_key();
    JsonValue item = field.value();
    if (key == "size") sized = numbers_in(item, INT32_MAX, size) && size.size() == 2;
    if (key == "counts") {
      counted = is(item, JsonType::string) ? unpack_runs(text_in(item), runs)
                                           : numbers_in(item, INT32_MAX, runs);
    }
  }
  if (!sized || !are_counts(size)) return "has run lengths without a size of [height, width]";
  if (!counted || !are_counts(runs)) return "has run lengths whose counts are missing or damaged";
  if (const double sum = std::accumulate(runs.begin(), runs.end(), 0.0); sum != size[0] * size[1]) {
    return cat("has run lengths that cover ", with_commas(static_cast<uint64_t>(sum)),
               " pixels, but their size is ", size[1], "x", size[0]);
  }
  object.form = Annotations::Shape::Runs;
  object.shape = {into_.shapes.size(), 2 + runs.size()};
  for (const auto* numbers : {&size, &runs}) {
    for (const double number : *numbers) into_.shapes.push_back(static_cast<int32_t>(number));
  }
  enclose_runs(hull, runs, size[0]);
  return "";
}

}  // namespace safeio::annotated
