#include "driver/schedules.h"

#include <cerrno>
#include <numeric>
#include <thread>

#include "engine/run.h"
#include "storage/crew.h"
#include "support.h"

namespace safeio::testing {
namespace {

using namespace std::chrono_literals;

const size_t kManyThreads = std::min(std::thread::hardware_concurrency(), 16U) + 5;

/// How the storage behind an `Unreliable` source behaves.
struct Moods {
  int64_t failing = -1, hanging = -1;  ///< Positions.
  std::atomic<int> slow_reads = 3;     ///< Enough for the I/O pool to start fetching.
  std::atomic<bool> answers = false;
};

/// Another source behind storage that is slow, and that fails or hangs at one position.
class Unreliable final : public Source {
 public:
  Unreliable(std::shared_ptr<const Source> inner, std::shared_ptr<Moods> moods)
      : Source(inner->limits()), inner_(std::move(inner)), moods_(std::move(moods)) {
    fields_ = inner_->fields();
  }

  [[nodiscard]] int64_t size() const override { return inner_->size(); }
  [[nodiscard]] Location locate(int64_t position) const override {
    return inner_->locate(position);
  }
  [[nodiscard]] std::unique_ptr<Reader> reader() const override {
    return std::make_unique<SlowReader>(inner_->reader(), *moods_);
  }

 private:
  struct SlowReader final : Reader {
    SlowReader(std::unique_ptr<Reader> inner, Moods& moods)
        : inner(std::move(inner)), moods(moods) {}
    void read(int64_t position, Sample& sample) override {
      if (crew_role()) wait(position, moods.slow_reads-- > 0 ? 16ms : 0ms);
      inner->read(position, sample);
    }
    void will_need(int64_t position) override {
      wait(position, 1ms);
      inner->will_need(position);
    }
    void wait(int64_t position, std::chrono::milliseconds time) const {
      const Waiting waiting(name);
      std::this_thread::sleep_for(time);
      while (position == moods.hanging && !moods.answers) std::this_thread::sleep_for(1ms);
      if (position == moods.failing) throw Error(ErrorKind::Storage, "the disk failed");
    }

    std::unique_ptr<Reader> inner;
    Moods& moods;
    std::string name = "unreliable";
  };

  std::shared_ptr<const Source> inner_;
  std::shared_ptr<Moods> moods_;
};

Order shuffled(const Job& job, uint64_t seed) {
  const auto count = static_cast<size_t>(job.source->size());
  Order order{.positions = std::vector<int64_t>(count),
              .own_rows = count,
              .batches = (count - 1) / job.batch_size + 2,  // The last is all filler.
              .full = seed % 2 == 1,
              .seed = seed};
  std::iota(order.positions.begin(), order.positions.end(), 0);
  Rng rng(seed, 0, 0);
  for (int i = static_cast<int>(count) - 1; i > 0; --i) {
    std::swap(order.positions[i], order.positions[rng.between(0, i)]);
  }
  return order;
}

Batch wait_for(Run& run) {
  for (;;) {
    if (std::optional<Batch> batch = run.next(20ms)) return std::move(*batch);
  }
}

std::string contents(const Batch& batch) {
  if (batch.failure) std::rethrow_exception(batch.failure);
  std::string all = cat(batch.pad, " ");
  for (const int64_t id : batch.ids) all += std::to_string(id) + " ";
  for (const Error& error : batch.errors) all += error.cause;
  for (const Column& column : batch.columns) {
    const Field whole{.dtype = column.dtype, .shape = column.shape};
    all += as_text({column.buffer.get(), whole.unit_bytes()});
  }
  return all;
}

std::shared_ptr<const Pipeline> make_pipeline(const Job& job, size_t prefetch) {
  return std::make_shared<Pipeline>(job.source, job.recipe, job.batch_size, prefetch);
}

/// Two runs share the pools, the seek index and the cache while these fill.
void run_two_at_once(const std::shared_ptr<const Pipeline>& pipeline, const Order& order,
                     const Epoch& expected) {
  const auto consume = [&](size_t first) {
    Run run(pipeline, order, first, kManyThreads);
    for (size_t i = first; i < order.batches; ++i) {
      REQUIRE(contents(wait_for(run)) == expected.batches[i]);
      run.take_stats();
    }
  };
  std::thread other(consume, 1);
  consume(0);
  other.join();
}

/// Returns batches that outlive their runs.
std::vector<Batch> abandon(const std::shared_ptr<const Pipeline>& pipeline, const Order& order) {
  std::vector<Batch> kept;
  for (const size_t threads : {size_t{1}, kManyThreads}) {
    Run(pipeline, order, 0, threads).take_stats();
    Run run(pipeline, order, 0, threads);
    kept.push_back(wait_for(run));
  }
  return kept;
}

void stop_from_outside(const std::shared_ptr<const Pipeline>& pipeline, const Order& order,
                       const Epoch& expected) {
  Run run(pipeline, order, 0, kManyThreads);
  REQUIRE(contents(wait_for(run)) == expected.batches[0]);
  std::thread one(&Run::stop, &run), another(&Run::stop, &run);
  try {
    for (size_t i = 1;; ++i) {
      const Batch batch = wait_for(run);
      if (!batch.failure) REQUIRE(contents(batch) == expected.batches.at(i));
    }
  } catch (const Error& error) {
    REQUIRE(error.kind == ErrorKind::Config);
  }
  one.join();
  another.join();
}

void run_on_bad_storage(Job job, const Order& order, const Epoch& expected) {
  const size_t place = order.positions.size() - 1;
  const auto moods = std::make_shared<Moods>();
  moods->failing = order.positions[place];
  job.source = std::make_shared<Unreliable>(job.source, moods);
  Run run(make_pipeline(job, 2), order, 0, 3);
  for (size_t i = 0; i < place / job.batch_size; ++i) {
    REQUIRE(contents(wait_for(run)) == expected.batches[i]);
  }
  const Batch failed = wait_for(run);
  REQUIRE(failed.failure && failed.columns.empty());
}

/// The threads that a time-out leaves behind wake up while another run is under way.
void run_on_hung_storage(Job job, const Order& order, const Epoch& expected) {
  const auto moods = std::make_shared<Moods>();
  moods->hanging = order.positions.back();
  job.source = std::make_shared<Unreliable>(job.source, moods);
  const std::shared_ptr<const Pipeline> pipeline = make_pipeline(job, 2);
  size_t done = 0;
  try {
    for (Run run(pipeline, order, 0, 3, 100ms);; ++done)
      REQUIRE(contents(wait_for(run)) == expected.batches.at(done));
  } catch (const Error& error) {
    REQUIRE(error.error_number == ETIMEDOUT);
  }
  Run run(pipeline, order, done, 3);
  moods->answers = true;
  for (; done < order.batches; ++done) REQUIRE(contents(wait_for(run)) == expected.batches[done]);
}

}  // namespace

Epoch load_plainly(const Job& job, uint64_t seed) {
  Job forgetful = job;
  if (job.recipe) {
    forgetful.recipe->seek_bytes = forgetful.recipe->cache_bytes = 0;
    forgetful.recipe->jpeg_stores = nullptr;
  }
  const Order order = shuffled(job, seed);
  Run run(make_pipeline(forgetful, 1), order, 0, 1);
  Epoch epoch;
  std::vector<int> seen(order.positions.size());
  for (size_t i = 0; i < order.batches; ++i) {
    const Batch batch = wait_for(run);
    epoch.batches.push_back(contents(batch));
    for (size_t row = 0; row < batch.positions.size() - batch.pad; ++row, ++epoch.good) {
      ++seen.at(batch.positions[row]);
    }
    for (const Error& error : batch.errors) ++seen.at(error.where.record.value());
    epoch.bad += batch.errors.size();
  }
  REQUIRE(std::ranges::count(seen, 1) == std::ssize(seen));
  return epoch;
}

Epoch load_in_every_way(const Job& job, uint64_t seed) {
  Epoch expected = load_plainly(job, seed);
  const Order order = shuffled(job, seed);
  std::shared_ptr<const Pipeline> pipeline = make_pipeline(job, 1 + seed % 3);
  run_two_at_once(pipeline, order, expected);
  std::vector<Batch> kept = abandon(pipeline, order);
  std::thread releaser([batch = std::move(kept[1])]() mutable { batch = {}; });
  stop_from_outside(pipeline, order, expected);
  releaser.join();
  pipeline.reset();
  REQUIRE(contents(kept[0]) == expected.batches[0]);
  run_on_bad_storage(job, order, expected);
  run_on_hung_storage(job, order, expected);
  return expected;
}

}  // namespace safeio::testing
