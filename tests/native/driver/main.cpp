// Drives the engine over every source and kind of step, for the sanitizers to watch.
// Usage: driver FOLDER ROUNDS, where make_inputs.py has filled FOLDER.

#include <iostream>

#include "driver/recipes.h"
#include "driver/schedules.h"
#include "image/codecs/quiet_opencv.h"
#include "image/jpeg/memory.h"
#include "image/kernels/instructions.h"
#include "image/steps/geometry.h"
#include "sources/ctf/ctf_source.h"
#include "sources/folder/folder_source.h"
#include "sources/folder/list_file.h"
#include "sources/hdf5/hdf5_source.h"
#include "sources/kaldi/kaldi_source.h"
#include "sources/recordio/record_source.h"
#include "sources/relabelled_source.h"
#include "sources/shards/indexing.h"
#include "sources/shards/shard_source.h"
#include "sources/shards/survey.h"
#include "storage/crew.h"
#include "storage/disk_cache.h"
#include "storage/local_file.h"
#include "support.h"

namespace safeio::testing {
namespace {

/// A source, and how many of its samples make_inputs.py damaged.
struct Case {
  std::string name;
  std::shared_ptr<const Source> source;
  size_t damaged = 0;
  bool images = false;
};

/// A file as far://name. Each read goes to another thread.
class Far final : public Storage {
 public:
  explicit Far(const std::string& url) : Storage(url), file_(open_local_file(url.substr(6))) {
    opened_ = {file_->stamp_on_opening().size};
  }
  Stamp stamp() override { return opened_; }
  bool stamp_is_at_hand() override { return true; }
  size_t read(uint64_t offset, void* into, size_t count) override {
    std::this_thread::sleep_for(std::chrono::microseconds(300));
    return file_->read(offset, into, count);
  }

 private:
  std::shared_ptr<Storage> file_;
};

std::shared_ptr<const Source> records(const std::vector<recordio::RecordFile>& files,
                                      const LabelOptions& labels = {}) {
  return std::make_shared<recordio::RecordSource>(files, labels, Limits{});
}

std::shared_ptr<const Source> dataset(const std::string& name, std::vector<size_t> axes,
                                      DType dtype, uint64_t chunk_memory,
                                      const char* path = "arrays.h5") {
  const std::vector<std::string> paths(2, path);
  const std::vector<hdf5::FieldSpec> fields{{"data", name, paths, std::move(axes), dtype},
                                            {"label", "label", paths, {0}, kInt64}};
  return std::make_shared<hdf5::HDF5Source>(fields, chunk_memory, Limits{});
}

std::shared_ptr<const Source> scenes() {
  const std::vector<std::string> paths{"arrays.h5"};
  const std::vector<hdf5::FieldSpec> fields{{"image", "plain", paths, {0, 1, 2, 3}, kUInt8},
                                            {"mask", "mask", paths, {0, 1, 2}, kInt32},
                                            {"boxes", "boxes", paths, {0, 1, 2}, kFloat32},
                                            {"keypoints", "points", paths, {0, 1, 2, 3}, kFloat32}};
  return std::make_shared<hdf5::HDF5Source>(fields, 1 << 20, Limits{});
}

std::shared_ptr<const Source> sharded(const shards::Format& format, const std::string& path,
                                      uint64_t memory) {
  const auto opened = shards::ShardFiles::open(format, {{.path = path}, {.path = path}});
  const auto set = shards::index_shards(opened, memory, {});
  const std::vector<shards::Wish> wishes{{"data", {"jpg"}}, {"label", {"cls"}}};
  return std::make_shared<shards::ShardSource>(set, shards::survey(*set, wishes).columns);
}

std::vector<Case> open_cases() {
  const Limits limits;
  const auto list = std::make_shared<folder::ImageList>(folder::read_list("photos.lst", limits));
  const std::vector<recordio::RecordFile> many(150, {"one.rec"});  // More than stay open.
  const LabelTable table{"labels.lst", 1, {0, 1, 2, 4, 5, 6, 7}, {7, 6, 5, 4, 3, 2, 1}};
  const auto text = [&](bool csr) {
    const ctf::Options options{.streams = {{"x", "x", 3}, {"y", "y", 5, true}}, .csr = csr};
    return std::make_shared<ctf::CtfSource>("table.ctf", options, limits);
  };
  const auto table_of = [&](const char* path, bool scp) {
    return std::make_shared<kaldi::KaldiSource>(path, kaldi::Options{scp, ".", true}, limits);
  };
  return {
      {"records", records({{"photos.rec", "photos.idx"}}), 3, true},
      {"records with lost bytes", records({{"holed.rec"}}), 4, true},
      {"many record files", records(many)},
      {"relabelled records",
       relabelled_source(records({{"eight.rec"}}, {.width = Field::kVarying}), table), 1, true},
      {"image files", std::make_shared<folder::FolderSource>(list, ".", LabelOptions{}, limits), 4,
       true},
      {"HDF5 contiguous", dataset("plain", {0, 1, 2, 3}, kUInt8, 1 << 20), 0, true},
      {"HDF5 gzip, evicted", dataset("gzip", {0, 3, 1, 2}, kUInt8, 4000), 8, true},
      {"HDF5 LZF", dataset("lzf", {0, 2, 1}, kFloat32, 1 << 20)},
      {"HDF5 scale-offset", dataset("scaled", {0, 1}, kInt32, 200)},
      {"HDF5 encoded images", dataset("encoded", {0}, kUInt8, 1 << 20), 6, true},
      {"large JPEGs", records({{"large.rec", "large.idx"}}), 0, true},
      {"far records", records({{"far://photos.rec", "far://photos.idx"}}), 3, true},
      {"far HDF5 gzip", dataset("gzip", {0, 3, 1, 2}, kUInt8, 4000, "far://arrays.h5"), 8},
      {"far HDF5 scale-offset", dataset("scaled", {0, 1}, kInt32, 200, "far://arrays.h5")},
      {"far HDF5 images", dataset("encoded", {0}, kUInt8, 1 << 20, "far://arrays.h5"), 6, true},
      {"tars", sharded(shards::tar_format(), "photos.tar", 0), 6, true},
      {"tars in gzip, evicted", sharded(shards::tar_format(), "photos.tgz", 0), 6, true},
      {"far tars, kept", sharded(shards::tar_format(), "far://photos.tar", 1 << 30), 6, true},
      {"far TFRecords", sharded(shards::tfrecord_format(), "far://photos.tfrecord", 0), 6, true},
      {"CTF", text(false), 1},
      {"CTF as CSR", text(true), 1},
      {"Kaldi examples", table_of("egs.ark", false), 1},
      {"Kaldi scp", table_of("feats.scp", true), 1},
  };
}

/// A cache that all fits, that a part fits, or that only entry points fit; and ranks that share.
std::shared_ptr<JpegStores> jpeg_stores(uint64_t round) {
  std::filesystem::remove_all("cache");
  const uint64_t size = std::array{1 << 20, 100'000, 10'000}.at(round % 3);
  auto stores = std::make_shared<JpegStores>();
  stores->coefficients = std::make_shared<DiskCache>("cache", size, "set", CacheKind::Decoded);
  stores->entry_points = std::make_shared<DiskCache>("cache", size, "set", CacheKind::EntryPoints);
  if (round % 2 == 1) stores->among_ranks.join(cat("driver-", ::getpid()), 30, 1 << 20);
  return stores;
}

/// Returns how many samples were loaded plainly.
size_t run_round(const std::vector<Case>& cases, uint64_t round) {
  size_t samples = 0;
  uint64_t number = round * kKindsOfStep;
  for (const Case& one : cases) {
    Job job{one.source, {}, 3 + round % 5};
    if (one.images) {
      job.recipe = {.branches = {{{steps::random_resized_crop({12, 10}, {0.1, 1}, {0.5, 2}, {})}}},
                    .seek_bytes = 1 << 20,
                    .cache_bytes = 30'000 * (round % 2),
                    .jpeg_stores = jpeg_stores(round)};
    }
    const Epoch epoch = load_in_every_way(job, round);
    if (epoch.bad != one.damaged) fail(__FILE__, __LINE__, cat(one.name, ": ", epoch.bad).c_str());
    samples += epoch.good;
  }
  for (int kind = 0; kind < kKindsOfStep; ++kind, ++number) {
    const Job job{cases[0].source, random_recipe(number), 1 + number % 6};
    const Epoch best = kind % 5 == 0 ? load_in_every_way(job, number) : load_plainly(job, number);
    samples += best.good + load_plainly({scenes(), random_views(number)}, number).good;
    // libjpeg shrinks in another way than our decoder, which the baseline set does not run.
    for (const std::string& set : instruction_sets()) {
      if (job.recipe->reduced_decode || set == instruction_sets().front()) continue;
      use_instruction_set(set);
      REQUIRE(load_plainly(job, number).batches == best.batches);
      use_instruction_set("");
    }
  }
  return samples;
}

}  // namespace
}  // namespace safeio::testing

int main(int argc, char** argv) try {
  REQUIRE(argc == 3);
  std::filesystem::current_path(argv[1]);
  safeio::prepare_opencv();
  safeio::set_url_opener([](const std::string& url) -> std::shared_ptr<safeio::Storage> {
    return std::make_shared<safeio::testing::Far>(url);
  });
  const auto cases = safeio::testing::open_cases();
  size_t samples = 0;
  for (uint64_t round = 0; round < std::stoul(argv[2]); ++round) {
    samples += safeio::testing::run_round(cases, round);
  }
  safeio::freeze_threads_left_behind();
  // Idle helpers end meanwhile. LeakSanitizer miscounts a thread that is just ending.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  std::cout << cases.size() << " sources, " << samples << " samples; instruction sets:";
  for (const std::string& set : safeio::instruction_sets()) std::cout << ' ' << set;
  std::cout << '\n';
} catch (const std::exception& failure) {
  safeio::testing::fail(__FILE__, __LINE__, failure.what());
}
