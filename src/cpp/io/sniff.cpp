#include "io/sniff.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "errors/error.h"

namespace safeio {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view kind;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\xFF\xD8\xFF"sv, "a JPEG image"},
    {0, "\x89PNG"sv, "a PNG image"},
    {0, "GIF8"sv, "a GIF image"},
    {0, "II*\0"sv, "a TIFF image"},
    {0, "MM\0*"sv, "a TIFF image"},
    {8, "WEBP"sv, "a WebP image"},
    {8, "WAVE"sv, "a WAV sound"},
    {4, "ftypavif"sv, "an AVIF image"},
    {4, "ftyphei"sv, "a HEIC image"},
    {4, "ftypmif1"sv, "a HEIF image"},
    {4, "ftyp"sv, "an MP4 or QuickTime video"},
    {4, "jP  "sv, "a JPEG 2000 image"},
    {0, "\xFF\x4F\xFF\x51"sv, "a JPEG 2000 image"},
    {4, "JXL "sv, "a JPEG XL image"},
    {0, "\xFF\x0A"sv, "a JPEG XL image"},
    {0, "\x76\x2F\x31\x01"sv, "an OpenEXR image"},
    {0, "8BPS"sv, "a Photoshop document"},
    {128, "DICM"sv, "a DICOM file"},
    {0, "%PDF"sv, "a PDF document"},
    {0, "\x0A\x23\xD7\xCE"sv, "a RecordIO file"},
    {0, "\x89HDF"sv, "an HDF5 file"},
    {0, "MATLAB 7.3"sv, "a MATLAB 7.3 .mat file (HDF5)"},
    {0, "MATLAB 5.0"sv, "a MATLAB .mat file older than version 7.3"},
    {0, "\x93NUMPY"sv, "a NumPy .npy file"},
    {0, "PK\x03\x04"sv, "a zip archive (or a NumPy .npz)"},
    {0, "\x1F\x8B"sv, "gzip-compressed data"},
    {0, "BZh"sv, "bzip2-compressed data"},
    {0, "\xFD\x37zXZ"sv, "xz-compressed data"},
    {0, "\x28\xB5\x2F\xFD"sv, "zstd-compressed data"},
    {257, "ustar"sv, "a tar archive"},
    {0, "PAR1"sv, "a Parquet file"},
    {0, "\0\x05\x16\x07"sv, "a macOS resource fork"},
    {4, "Bud1"sv, "a macOS .DS_Store file"},
    {0, "version https://git-lfs"sv, "a Git LFS pointer (run `git lfs pull`)"},
});

}  // namespace

std::string_view known_kind(Bytes start) {
  const std::string_view text = as_text(start);
  for (const auto& [offset, bytes, kind] : kSignatures) {
    if (text.size() > offset && text.substr(offset).starts_with(bytes)) return kind;
  }
  std::string lower(text.substr(0, 256));
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower.find("<html") != std::string::npos || lower.find("<!doctype html") != std::string::npos)
    return "an HTML page (a failed download?)";
  if (lower.find("<svg") != std::string::npos) return "an SVG drawing";
  return {};
}

std::string describe(Bytes start) {
  if (start.empty()) return "no bytes at all";
  if (const std::string_view kind = known_kind(start); !kind.empty()) return std::string(kind);
  start = start.first(std::min<size_t>(start.size(), 256));
  if (std::ranges::all_of(start, [](uint8_t c) { return c == 0; })) return "zero bytes of filler";
  const auto textual = [](uint8_t c) { return c >= ' ' || std::isspace(c) != 0; };
  const auto ascii = [](uint8_t c) { return c < 0x80; };
  if (std::ranges::all_of(start, textual) &&
      2 * std::ranges::count_if(start, ascii) > std::ssize(start)) {
    const std::string_view text = as_text(start);
    return cat("text that starts ", quote(text.substr(0, text.find_first_of("\r\n"))));
  }
  std::string hex;
  for (const uint8_t byte : start.first(std::min<size_t>(start.size(), 8))) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    hex += {' ', kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return "unknown bytes that start" + hex;
}

}  // namespace safeio
