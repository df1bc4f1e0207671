#include "sources/annotated/yolo.h"

#include <algorithm>
#include <cmath>

#include "io/line_reader.h"
#include "io/sheet.h"
#include "io/typed_number.h"

namespace safeio::annotated {
namespace {

constexpr double kMostClasses = 1 << 20;
constexpr const char* kLineHint =
    "a line is a class's number, and then a box's centre x, centre y, width and height, or a "
    "polygon's corners, as fractions of the image";

void split(std::string_view line, std::string_view separators,
           std::vector<std::string_view>& words) {
  words.clear();
  for (size_t at = 0; (at = line.find_first_not_of(separators, at)) != std::string_view::npos;) {
    words.push_back(line.substr(at, line.find_first_of(separators, at) - at));
    at += words.back().size();
  }
}

class LineParser {
 public:
  LineParser(const YoloOptions& options, Annotations& into) : options_(options), into_(into) {}

  void add(std::string_view line, int64_t lineno) {
    const size_t mark = std::min(line.find('#'), line.size());
    read_numbers(is_remark(line.substr(mark)) ? line.substr(0, mark) : line);
    if (numbers_.empty()) return;
    const double category = numbers_[0];
    if (category < 0 || category >= kMostClasses || category != std::floor(category))
      throw Error(ErrorKind::Format, cat(quote(words_[0]), " is no class's number"), kLineHint);
    Annotations::Object object{.number = lineno, .category = static_cast<int32_t>(category)};
    const std::span<const double> rest = std::span(numbers_).subspan(1);
    const size_t of_keypoints = options_.keypoints * options_.keypoint_numbers;
    if (rest.size() == 4 || rest.size() == 4 + of_keypoints) {
      require_fractions(rest.first(4));
      for (size_t i = 0; i < 4; ++i)
        object.box[i] = static_cast<float>(rest[i % 2] + rest[i % 2 + 2] * (i < 2 ? -0.5 : 0.5));
      add_keypoints(rest.subspan(4), object);
    } else if (of_keypoints == 0 && rest.size() >= 6 && rest.size() % 2 == 0) {
      require_fractions(rest);
      object.box = kNoBox;
      enclose(object.box, rest);
      if (options_.masks) into_.add_polygon(object, rest);
    } else {
      throw Error(
          ErrorKind::Format,
          cat("the line has ", numbers_.size(), numbers_.size() == 1 ? " number" : " numbers",
              of_keypoints > 0 ? cat(", but kpt_shape makes it ", 5 + of_keypoints)
                               : ", but a box has 5, and a polygon 7, 9 or more"),
          rest.size() == 5 ? "if the last is a confidence or a track's id, remove it"
          : rest.size() > 5 && of_keypoints == 0
              ? "if keypoints follow the box, data.yaml needs kpt_shape"
              : kLineHint);
    }
    into_.add_object(object);
  }

 private:
  /// A comma is a decimal point where the line has its five numbers without it.
  void read_numbers(std::string_view line) {
    split(line, " \t;", words_);
    const auto at_edge = [](std::string_view word) {
      return word.ends_with(',') || word.starts_with(',');
    };
    const bool has_comma = line.find(',') != std::string_view::npos;
    if (has_comma && (words_.size() < 5 || std::ranges::any_of(words_, at_edge))) {
      split(line, " \t;,", words_);
    } else if (has_comma) {
      respelt_ = line;
      std::ranges::replace(respelt_, ',', '.');
      split(respelt_, " \t;", words_);
    }
    numbers_.resize(words_.size());
    for (size_t i = 0; i < words_.size(); ++i) {
      numbers_[i] = plain_number<double>(words_[i]).value_or(NAN);
      if (!(std::abs(numbers_[i]) <= kFarthest))
        throw Error(ErrorKind::Format, cat("expected a number, but found ", quote(words_[i])),
                    kLineHint);
    }
  }

  static void require_fractions(std::span<const double> values) {
    for (const double value : values) {
      if (std::abs(value - 0.5) <= 1) continue;
      throw Error(ErrorKind::Schema, cat(value, " is no fraction of the image's side"),
                  "if the values are pixels, divide them by the image's width and height");
    }
  }

  void add_keypoints(std::span<const double> numbers, Annotations::Object& object) {
    object.keypoints = {into_.keypoints.size(), numbers.size() / options_.keypoint_numbers * 3};
    for (size_t i = 0; i < numbers.size(); i += options_.keypoint_numbers) {
      // Without a visibility, a negative place marks a point that was not labelled.
      const double seen =
          options_.keypoint_numbers == 3 ? numbers[i + 2] : numbers[i] >= 0 && numbers[i + 1] >= 0;
      if (seen != 0) require_fractions(numbers.subspan(i, 2));
      for (const double value : {numbers[i], numbers[i + 1], seen})
        into_.keypoints.push_back(static_cast<float>(value));
    }
  }

  const YoloOptions& options_;
  Annotations& into_;
  std::string respelt_;
  std::vector<std::string_view> words_;
  std::vector<double> numbers_;
};

}  // namespace

bool read_yolo_labels(const std::string& path, const YoloOptions& options, const Limits& limits,
                      Annotations& into) {
  into.keypoint_count = options.keypoints;
  LineParser parser(options, into);
  try {
    LineReader lines(path, limits);
    while (const auto line = lines.next()) {
      try {
        parser.add(*line, lines.lineno());
      } catch (const Error& error) {
        into.add_damage({error.cause, error.hint, lines.lineno(), error.kind});
      }
    }
  } catch (const Error& error) {
    if (error.kind == ErrorKind::MissingFile) return false;
    if (!error.skippable()) throw;
    into.add_damage({error.cause, error.hint, error.where.lineno, error.kind});
  }
  return true;
}

}  // namespace safeio::annotated
