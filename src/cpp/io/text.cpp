#include "io/text.h"

#include <cstdint>

#include "errors/error.h"

namespace safeio {

bool is_utf16(std::string_view start) {
  return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
}

TextDecoder::TextDecoder(std::string_view start) {
  if (!is_utf16(start)) return;
  utf16_ = iconv_open("UTF-8", "UTF-16");  // It takes the byte order from the mark.
  if (reinterpret_cast<intptr_t>(utf16_) == -1) {
    throw Error(ErrorKind::Format, "the file is UTF-16, which this system cannot convert",
                "save it as UTF-8");
  }
}

TextDecoder::~TextDecoder() {
  if (utf16_ != nullptr) iconv_close(utf16_);
}

size_t TextDecoder::decode(std::string_view block, std::string& text) {
  if (utf16_ == nullptr) {
    text += block;
    return block.size();
  }
  const size_t before = text.size();
  size_t in_left = block.size(), out_left = 2 * block.size();
  text.resize(before + out_left);
  char* in = const_cast<char*>(block.data());  // iconv only reads it.
  char* out = text.data() + before;
  iconv(utf16_, &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  return block.size() - in_left;
}

std::string decode_start(std::string_view start) {
  std::string text;
  TextDecoder(start).decode(start, text);
  return std::string(unmarked(text));
}

}  // namespace safeio
