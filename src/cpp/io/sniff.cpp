#include "io/sniff.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "errors/error.h"
#include "io/text.h"

namespace safeio {
namespace {

using namespace std::string_view_literals;
using enum Content;

struct Signature {
  size_t offset;
  std::string_view bytes;
  Content content;
  std::string_view description;
};

constexpr auto kSignatures = std::to_array<Signature>({
    {0, "\xFF\xD8\xFF"sv, Image, "a JPEG image"},
    {0, "\x89PNG"sv, Image, "a PNG image"},
    {0, "GIF8"sv, Image, "a GIF image"},
    {0, "II*\0"sv, Image, "a TIFF image"},
    {0, "MM\0*"sv, Image, "a TIFF image"},
    {8, "WEBP"sv, Image, "a WebP image"},
    {8, "WAVE"sv, Other, "a WAV sound"},
    {4, "ftypavif"sv, Image, "an AVIF image"},
    {4, "ftyphei"sv, Image, "a HEIC image"},
    {4, "ftypmif1"sv, Image, "a HEIF image"},
    {4, "ftyp"sv, Other, "an MP4 or QuickTime video"},
    {4, "jP  "sv, Image, "a JPEG 2000 image"},
    {0, "\xFF\x4F\xFF\x51"sv, Image, "a JPEG 2000 image"},
    {4, "JXL "sv, Image, "a JPEG XL image"},
    {0, "\xFF\x0A"sv, Image, "a JPEG XL image"},
    {0, "\x76\x2F\x31\x01"sv, Image, "an OpenEXR image"},
    {0, "8BPS"sv, Other, "a Photoshop document"},
    {128, "DICM"sv, Other, "a DICOM file"},
    {0, "%PDF"sv, Other, "a PDF document"},
    {0, "\x0A\x23\xD7\xCE"sv, RecordIO, "a RecordIO file"},
    {0, "\x89HDF"sv, HDF5, "an HDF5 file"},
    {0, "MATLAB 7.3"sv, HDF5, "a MATLAB 7.3 .mat file (HDF5)"},
    {0, "MATLAB 5.0"sv, Other, "a MATLAB .mat file older than version 7.3"},
    {0, "\x93NUMPY"sv, NumPy, "a NumPy .npy file"},
    {0, "PK\x03\x04"sv, NumPy, "a zip archive (or a NumPy .npz)"},
    {0, "\x1F\x8B"sv, Compressed, "gzip-compressed data"},
    {0, "BZh"sv, Compressed, "bzip2-compressed data"},
    {0, "\xFD\x37zXZ"sv, Compressed, "xz-compressed data"},
    {0, "\x28\xB5\x2F\xFD"sv, Compressed, "zstd-compressed data"},
    {257, "ustar"sv, Other, "a tar archive"},
    {0, "PAR1"sv, Other, "a Parquet file"},
    {0, "\0\x05\x16\x07"sv, Other, "a macOS resource fork"},
    {4, "Bud1"sv, Other, "a macOS .DS_Store file"},
    {0, "version https://git-lfs"sv, Other, "a Git LFS pointer (run `git lfs pull`)"},
});

bool is_control(unsigned char c) { return c < ' ' && std::isspace(c) == 0; }

/// Whether a signature could be part of a name in a list, as in "dataset/WAVEFORMS" or "mustard".
/// Such a one counts only beside bytes that no text has.
bool is_wordlike(std::string_view signature) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == ' '; };
  return std::ranges::all_of(signature, plain);
}

Signature signature_of(Bytes start) {
  const std::string_view text = as_text(start);
  for (const Signature& known : kSignatures) {
    if (text.size() <= known.offset || !text.substr(known.offset).starts_with(known.bytes))
      continue;
    if (!is_wordlike(known.bytes) || std::ranges::any_of(text.substr(0, 512), is_control)) {
      return known;
    }
  }
  std::string lower(text.substr(0, 256));
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (lower.find("<html") != std::string::npos || lower.find("<!doctype html") != std::string::npos)
    return {0, "", Other, "an HTML page (a failed download?)"};
  if (lower.find("<svg") != std::string::npos) return {0, "", Other, "an SVG drawing"};
  return {0, "", Unknown, ""};
}

Bytes head(Bytes start) { return start.first(std::min<size_t>(start.size(), 256)); }

}  // namespace

Content identify(Bytes start) { return signature_of(start).content; }

bool is_text(Bytes start) {
  // No name of a file is so long as to fill the head, so even a list in Chinese has some ASCII.
  const std::string text = decode_start(as_text(head(start)));
  const auto ascii = [](unsigned char c) { return c < 0x80; };
  return std::ranges::none_of(text, is_control) &&
         (std::ranges::any_of(text, ascii) || (!text.empty() && is_utf16(as_text(start))));
}

std::string describe(Bytes start) {
  if (start.empty()) return "no bytes at all";
  const Signature known = signature_of(start);
  if (known.content != Unknown) return std::string(known.description);
  start = head(start);
  if (std::ranges::all_of(start, [](uint8_t c) { return c == 0; })) return "zero bytes of filler";
  if (is_text(start)) {
    const std::string text = decode_start(as_text(start));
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
