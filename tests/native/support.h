#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "image/view.h"
#include "sources/sample_reader.h"

/// Aborts unless the condition holds, so that a fuzzer keeps the input.
#define REQUIRE(...) \
  ((__VA_ARGS__) ? void() : ::safeio::testing::fail(__FILE__, __LINE__, #__VA_ARGS__))

namespace safeio::testing {

[[noreturn]] inline void fail(const char* file, int line, const char* what) {
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
  std::abort();
}

/// Whether `action` ran to its end. The one other outcome allowed is an error that blames the data.
template <class Action>
bool succeeds(const Action& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    if (!error.skippable() || error.cause.empty()) fail(__FILE__, __LINE__, error.what());
    return false;
  }
}

/// Writes a file in a folder that lasts as long as the process, and returns its path.
inline std::string scratch_file(std::string_view name, Bytes content) {
  static const struct Folder {
    std::string path = std::filesystem::temp_directory_path() / "safeio-XXXXXX";
    Folder() { REQUIRE(mkdtemp(path.data()) != nullptr); }
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
  } folder;
  std::string path = folder.path + "/" + std::string(name);
  std::remove(path.c_str());  // Truncating it instead would make ext4 write it to the disk.
  REQUIRE(std::ofstream(path, std::ios::binary) << as_text(content));
  return path;
}

/// A fuzzer's input: a file, and then eight bytes from which the target's own choices are made.
struct FuzzInput {
  FuzzInput(const uint8_t* data, size_t size) {
    if (size < sizeof dice_) return;
    size -= sizeof dice_;
    dice_ = load<uint64_t>(data + size);
    copy_.assign(data, data + size);  // So that reading past the file is out of bounds.
    file = copy_;
  }

  /// From 0 to `count` - 1.
  int choose(int count) {
    const auto choice = static_cast<int>(dice_ % count);
    dice_ = dice_ / count | dice_ << 56;
    return choice;
  }

  Rect choose_rect(Size size) {
    const int x = choose(size.width), y = choose(size.height);
    return {x, y, 1 + choose(size.width - x), 1 + choose(size.height - y)};
  }

  /// For targets that take two files: removes and returns what comes before a separator.
  std::optional<Bytes> take_first_file() {
    constexpr std::string_view kSeparator = "<next file>";
    const size_t at = as_text(file).find(kSeparator);
    if (at == std::string_view::npos) return std::nullopt;
    const Bytes first = file.first(at);
    file = file.subspan(at + kSeparator.size());
    return first;
  }

  Bytes file;

 private:
  uint64_t dice_ = 0;
  std::vector<uint8_t> copy_;
};

/// Packed pixels that outlive the view that they came from.
inline std::string pixels_of(const View& image) {
  std::string pixels;
  for (int y = 0; y < image.height; ++y) pixels += as_text({image.row(y), image.row_bytes()});
  return pixels;
}

/// The part `rect` of packed pixels of the size `size`.
inline std::string crop_of(std::string& pixels, Size size, int channels, Rect rect) {
  const View whole{reinterpret_cast<uint8_t*>(pixels.data()), size.width, size.height, channels,
                   ptrdiff_t{size.width} * channels};
  return pixels_of(whole.part(rect));
}

/// Each field's bytes, or nothing for a bad sample.
using Outcome = std::optional<std::vector<std::string>>;

inline Outcome outcome_of(SampleReader& reader, int64_t position) {
  Outcome outcome;
  succeeds([&] {
    const Sample& sample = reader.read(position);
    outcome.emplace();
    for (const Value& value : sample.values) outcome->emplace_back(as_text(value.bytes));
  });
  return outcome;
}

/// Reads up to a dozen samples forwards and then backwards. They must come out the same, or else
/// a sample holds something of the one before it, or memory that was never written.
inline std::vector<Outcome> read_both_ways(const Source& source) {
  std::vector<Outcome> outcomes;
  SampleReader reader(source);
  int64_t position = 0;
  for (; position < std::min<int64_t>(source.size(), 12); ++position) {
    const Outcome& outcome = outcomes.emplace_back(outcome_of(reader, position));
    for (size_t i = 0; outcome && i < outcome->size(); ++i) {
      const size_t unit = source.fields()[i].unit_bytes(), size = (*outcome)[i].size();
      REQUIRE(unit == 0 ? size == 0 : size % unit == 0);
    }
  }
  if (position < source.size()) outcome_of(reader, source.size() - 1);
  while (position-- > 0) REQUIRE(outcome_of(reader, position) == outcomes[position]);
  return outcomes;
}

}  // namespace safeio::testing
