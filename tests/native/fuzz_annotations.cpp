// COCO's JSON and YOLO's labels, and the masks that they paint. No file that they name is opened.

#include "sources/annotated/canvas.h"
#include "sources/annotated/coco.h"
#include "sources/annotated/review.h"
#include "sources/annotated/yolo.h"
#include "support.h"

using namespace safeio;
using namespace safeio::annotated;
using namespace safeio::testing;

namespace {

void paint_all(const Annotations& data, Size size, bool wide) {
  const Selection selection{.names = {"a"}, .labels = {1}, .masks = Selection::Masks::Classes};
  const Review review(data, selection);
  Canvas canvas(Limits{});
  for (int64_t position = 0; position < data.size(); ++position) {
    for (const Finding& finding : review.findings(position, size)) {
      REQUIRE(review.error(position, size, finding).skippable());
    }
    for (const Annotations::Object& object : data.objects_of(data.images[position])) {
      const auto shape = data.shape_of(object);
      const Size own = object.form == Annotations::Shape::Runs ? Size{shape[1], shape[0]} : size;
      if (own.area() == 0 || own.area() > 1 << 16) continue;
      canvas.clear(own, wide, 0);
      canvas.paint(data, object, 1);
      REQUIRE(canvas.finish().size() > own.area());
    }
  }
  REQUIRE(data.checksum() == data.checksum());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzInput input(data, size);
  const std::string path = scratch_file("annotations", input.file);
  const bool masks = input.choose(4) != 1, wide = input.choose(2) == 1;
  const Size image{1 + input.choose(60), 1 + input.choose(60)};
  succeeds([&] { paint_all(*read_coco(path, {masks, true}).annotations, image, wide); });

  Annotations labels(Annotations::Dialect::Yolo);
  labels.add_image("a", "a");
  const YoloOptions options{masks, input.choose(3) == 1 ? 2U : 0U, wide ? 2U : 3U};
  REQUIRE(read_yolo_labels(path, options, {}, labels));
  paint_all(labels, image, wide);
  return 0;
}
