#include "sources/annotated/review.h"

#include <algorithm>
#include <cmath>

namespace safeio::annotated {
namespace {

using Kind = Finding::Kind;

// Labelling tools round, and disagree on whether pixels count from 0, so this much is no fault.
constexpr float kPixelSlack = 1.001F, kFractionSlack = 0.01F;

std::string text_of(Size size) { return cat(size.width, "x", size.height); }

}  // namespace

std::array<float, 4> Review::clamped(std::array<float, 4> box, Size size) const {
  if (data_.in_fractions()) size = {1, 1};
  for (size_t i = 0; i < 4 && size.area() > 0; ++i) {
    box[i] = std::clamp(box[i], 0.0F, static_cast<float>(i % 2 == 0 ? size.width : size.height));
  }
  return box;
}

std::vector<Finding> Review::findings(int64_t position, Size size) const {
  std::vector<Finding> found;
  const bool paints =
      selection_.masks != Selection::Masks::None && data_.dialect != Annotations::Dialect::Voc;
  const float slack = data_.in_fractions() ? kFractionSlack : kPixelSlack;
  for (const Annotations::Object& object : data_.objects_of(data_.images[position])) {
    const int64_t label = selection_.label_of(object);
    if (label == Selection::kDropped) continue;
    const auto add = [&](Kind kind) { found.push_back({kind, &object}); };
    if (label == Selection::kUnknown) add(Kind::UnknownClass);

    const std::array<float, 4>&box = object.box, inside = clamped(box, size);
    const auto near = [&](float a, float b) { return std::abs(a - b) <= slack; };
    if (box[2] < box[0] || box[3] < box[1]) {
      add(Kind::Reversed);
    } else if (!std::ranges::equal(box, inside, near)) {
      add(Kind::Outside);
    } else if (inside[0] == inside[2] || inside[1] == inside[3]) {
      add(Kind::Empty);
    }

    if (paints && object.form == Annotations::Shape::None && !selection_.masks_optional)
      add(Kind::NoMask);
    if (paints && object.form == Annotations::Shape::Runs && size.area() > 0) {
      const std::span<const int32_t> shape = data_.shape_of(object);
      if (Size{shape[1], shape[0]} != size) add(Kind::MaskSize);
    }
  }
  return found;
}

Error Review::error(int64_t position, Size size, const Finding& finding) const {
  const Annotations::Object& object = *finding.object;
  const auto [x1, y1, x2, y2] = object.box;
  const std::string box =
      cat(" has a box from (", x1, ", ", y1, ") to (", x2, ", ", y2, "), which ");
  Error error(ErrorKind::Schema, data_.name_of(object), "correct the box, or remove the object");
  switch (finding.kind) {
    case Kind::UnknownClass:
      if (object.category < std::ssize(selection_.names)) {
        error.cause += cat(" is a ", quote(selection_.names[object.category]),
                           ", which is not among the classes that were given");
        error.hint = R"(add it to classes, or pass other_classes="drop")";
      } else {
        error.cause += cat(" has the class ", object.category, ", but the names are those of 0 to ",
                           std::ssize(selection_.names) - 1);
        error.hint = "add the class's name, or correct the line; classes count from 0";
      }
      break;
    case Kind::Reversed:
      error.cause += box + "ends before it starts";
      break;
    case Kind::Outside:
      error.cause += cat(box, "reaches outside the image",
                         data_.in_fractions() ? ", from 0 to 1" : " of " + text_of(size));
      break;
    case Kind::Empty:
      error.cause += box + "has no area";
      break;
    case Kind::NoMask:
      error.cause += " has only a box, and no mask";
      error.hint = "give it a polygon, or leave out masks";
      break;
    case Kind::MaskSize:
      error.cause +=
          cat(" has a mask of ", text_of({data_.shape_of(object)[1], data_.shape_of(object)[0]}),
              ", but the image is ", text_of(size));
      error.hint = "make the mask again at the image's size; \"size\" is [height, width]";
      break;
  }
  if (data_.dialect == Annotations::Dialect::Yolo) error.where.lineno = object.number;
  return error.at(data_.locate(position));
}

Error Review::error(int64_t position, const Annotations::Damage& damage) const {
  Error error(damage.kind, damage.cause, damage.hint);
  error.where.lineno = damage.lineno;
  return error.at(position < 0 ? Location{.path = data_.path} : data_.locate(position));
}

Notice Review::notice(int64_t position, Size size, const Finding& first, size_t count) const {
  const Error found = error(position, size, first);
  const bool outside = first.kind == Kind::Outside;
  return {outside ? "outside boxes" : "empty boxes",
          cat("in ", found.where.path.value_or(""), ", ", found.cause,
              count > 1 ? cat(", and ", with_commas(count - 1), " more are like it") : "",
              outside ? "; such boxes are clamped" : "; such boxes are kept",
              ", SanitizeBoundingBoxes removes empty ones, and `safeio check` lists them all")};
}

}  // namespace safeio::annotated
