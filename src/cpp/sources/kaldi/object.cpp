#include "sources/kaldi/object.h"

#include <algorithm>

namespace safeio::kaldi {
namespace {

constexpr size_t kMostParts = 1024;

/// Reads a part's name and its rows' (n, t, x), and returns the number of rows.
int64_t read_indexes(Cursor& cursor, Part& part) {
  constexpr int32_t kNoTime = std::numeric_limits<int32_t>::min();
  constexpr int kEscape = 127, kLongestStep = 124;
  part.name = cursor.token("a name");
  cursor.expect("<I1V>");
  const int32_t count = cursor.count("a number of indexes");
  bool first = true;
  for (int32_t i = 0, time = 0; i < count; ++i) {
    const int step = cursor.binary() ? int{cursor.bare<int8_t>()} : kEscape;
    if (step == kEscape) {
      if (!cursor.binary()) cursor.expect("<I1>");
      cursor.integer("a sequence number");
      time = cursor.integer("a frame number");
      cursor.integer("an extra index");
    } else if (std::abs(step) > kLongestStep || __builtin_add_overflow(time, step, &time)) {
      cursor.fail_expected("an index");
    }
    if (time == kNoTime) continue;
    part.first_time = first ? time : std::min(part.first_time, time);
    part.last_time = first ? time : std::max(part.last_time, time);
    first = false;
  }
  return count;
}

bool named_like_output(std::string_view name) {
  return name == "output" || name.starts_with("output-") || name.starts_with("output_");
}

Part read_io(Cursor& cursor, Object::Kind kind, const Destinations& destinations) {
  Part part;
  cursor.expect("<NnetIo>");
  const int64_t rows = read_indexes(cursor, part);
  if (kind == Object::Example && named_like_output(part.name)) part.role = Part::Target;
  Values* values = destinations ? destinations(part.name) : nullptr;
  Form& form = part.form = read_array(cursor, values);
  if (values != nullptr) values->keep();
  if (!form.matrix) form = {form.dtype, true, form.text, form.rows > 0 ? 1 : 0, form.rows};
  if (form.rows != rows)
    cursor.fail(cat(quote(part.name), " has ", form.rows, " rows, but ", rows, " indexes"));
  cursor.expect("</NnetIo>");
  return part;
}

void skip_graph(Cursor& cursor) {
  if (!cursor.binary()) {
    cursor.skip_line();
    while (!cursor.skip_line()) continue;
    return;
  }
  constexpr uint32_t kMagic = 0x7EB2FDD6;
  constexpr size_t kArcBytes = 12;
  if (cursor.bare<uint32_t>() != kMagic) cursor.fail_expected("a supervision graph");
  for (const std::string_view type : {"compact_acceptor", "standard"}) {
    if (cursor.bare<uint32_t>() != type.size() || !cursor.accept_bytes(type))
      cursor.fail_expected(cat("a graph of the type ", type));
  }
  cursor.skip(sizeof(int32_t));  // The version.
  if (cursor.bare<uint32_t>() != 0)
    cursor.fail("a supervision graph with symbol tables or alignment is not supported");
  cursor.skip(2, sizeof(int64_t));  // The properties and the start state.
  const auto states = cursor.bare<uint64_t>();
  cursor.skip(sizeof(int64_t));  // The number of arcs, which leaves out the final weights.
  cursor.skip(states, sizeof(uint32_t));
  cursor.skip(cursor.bare<uint32_t>(), kArcBytes);
}

void skip_integers(Cursor& cursor) {
  if (!cursor.binary()) {
    read_array(cursor, nullptr);
    return;
  }
  const auto size = cursor.bare<uint8_t>();
  if (size != 1 && size != sizeof(int32_t)) cursor.fail_expected("a vector of integers");
  cursor.skip(cursor.bare<uint32_t>(), size);
}

bool read_flag(Cursor& cursor) {
  if (!cursor.binary()) cursor.skip_space(true);
  cursor.mark();
  if (cursor.accept_bytes("T")) return true;
  if (!cursor.accept_bytes("F")) cursor.fail_expected("T or F");
  return false;
}

Part read_supervision(Cursor& cursor) {
  Part part{.role = Part::Supervision, .form = {.matrix = true}};
  cursor.expect("<NnetChainSup>");
  part.form.rows = read_indexes(cursor, part);
  cursor.expect("<Supervision>");
  cursor.expect("<Weight>");
  cursor.real();
  cursor.expect("<NumSequences>");
  const int32_t sequences = cursor.count("a number of sequences");
  cursor.expect("<FramesPerSeq>");
  cursor.count("a number of frames");
  cursor.expect("<LabelDim>");
  part.form.cols = cursor.count("a number of labels");
  if (cursor.accept("<End2End>") && read_flag(cursor)) {
    cursor.expect("<Fsts>");
    for (int32_t i = 0; i < sequences; ++i) skip_graph(cursor);
    cursor.expect("</Fsts>");
  } else {
    skip_graph(cursor);
  }
  if (cursor.accept("<AlignmentPdfs>")) skip_integers(cursor);
  cursor.expect("</Supervision>");
  if (cursor.accept("<DW2>")) read_array(cursor, nullptr);
  if (cursor.accept("<DW>")) skip_integers(cursor);
  cursor.expect("</NnetChainSup>");
  return part;
}

template <class ReadPart>
void read_parts(Cursor& cursor, std::string_view tag, Object& object, ReadPart read_part) {
  cursor.expect(tag);
  const size_t count = cursor.count("a number of inputs or outputs");
  if (count == 0 || count > kMostParts)
    cursor.fail(cat("expected 1 to ", kMostParts, " inputs or outputs, but found ", count));
  for (size_t i = 0; i < count; ++i) {
    Part part = read_part();
    if (std::ranges::count(object.parts, part.name, &Part::name) > 0)
      cursor.fail(cat("the example has ", quote(part.name), " twice"));
    // Kaldi's own tools ignore these.
    if (object.kind == Object::ChainExample && part.name.starts_with("__")) continue;
    object.parts.push_back(std::move(part));
  }
}

}  // namespace

Object read_object(Cursor& cursor, const Destinations& destinations) {
  Object object;
  cursor.begin_object();
  const auto io = [&] { return read_io(cursor, object.kind, destinations); };
  const std::string_view ahead = cursor.peek(1);
  const char next = !cursor.binary() ? cursor.skip_space(false) : ahead.empty() ? '\0' : ahead[0];
  if (next == '<' && cursor.accept("<Nnet3Eg>")) {
    object.kind = Object::Example;
    read_parts(cursor, "<NumIo>", object, io);
    cursor.expect("</Nnet3Eg>");
  } else if (next == '<' && cursor.accept("<Nnet3ChainEg>")) {
    object.kind = Object::ChainExample;
    read_parts(cursor, "<NumInputs>", object, io);
    read_parts(cursor, "<NumOutputs>", object, [&] { return read_supervision(cursor); });
    cursor.expect("</Nnet3ChainEg>");
  } else {
    Values* values = destinations ? destinations("data") : nullptr;
    bool integers = cursor.binary() ? next == sizeof(int32_t) : next != '[' && next != 'r';
    if (!cursor.binary() && next == '\n') {  // No integers, unless a bracket opens the next line.
      const std::string_view text = cursor.peek(64);
      const auto after = std::ranges::find_if_not(text, is_space);
      integers = after == text.end() || *after != '[';
    }
    const Form form = integers ? read_integers(cursor, values) : read_array(cursor, values);
    object.parts.push_back({.name = "data", .form = form});
  }
  return object;
}

}  // namespace safeio::kaldi
