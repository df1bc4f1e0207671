#include "sources/hdf5/library_reader.h"

#include <algorithm>

namespace safeio::hdf5 {
namespace {

// Each takes memory, but no descriptor.
constexpr size_t kMostOpen = 512;

/// Runs `step`, which worked on opening, so that its failure now is no fault of one record.
template <class Step>
auto as_before(const std::string& path, const Step& step) {
  try {
    return step();
  } catch (const Error& error) {
    if (!error.skippable()) throw;
    Error changed = changed_file_error(path);
    changed.cause += ": " + error.cause;
    throw std::move(changed);
  }
}

void check_size(const Elsewhere::Piece& piece) {
  const auto size = [path = piece.path] { return File(path).size(); };
  if (blocking({piece.path, Request::Stat}, size) < piece.size)
    throw changed_file_error(piece.path);
}

struct SequenceMemory {
  Scratch& scratch;
  uint64_t most;
  uint64_t asked = 0;
};

void* allocate(size_t bytes, void* data) noexcept {
  auto& memory = *static_cast<SequenceMemory*>(data);
  memory.asked = bytes;
  try {
    return bytes > memory.most ? nullptr : memory.scratch.reserve(bytes);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void release(void* /*memory*/, void* /*data*/) noexcept {}

}  // namespace

Dataset::Dataset(std::string file, hid_t dataset, const std::string& name, const Limits& limits)
    : path(std::move(file)), header(header_of(dataset, name)), holder(file_of(dataset)) {
  if (const std::string& what = header.element.refusal; !what.empty())
    throw Error(ErrorKind::Schema, cat("the dataset holds ", what, ", not numbers"));
  elsewhere = check_reachable(dataset, header, limits);
  this->file = Session::current().files().number_of(holder);
  file_size = Session::current().file(this->file).size();
}

LibraryReader::~LibraryReader() {
  if (open_.empty()) return;
  const Lock lock;
  open_.clear();
}

Session LibraryReader::session() {
  return Session(files_, [this] {
    places_.clear();
    open_.clear();
  });
}

LibraryReader::Place LibraryReader::close(Place entry) {
  places_.erase(entry->dataset);
  return open_.erase(entry);
}

LibraryReader::Open& LibraryReader::open(const Dataset& dataset) {
  if (const auto found = places_.find(&dataset); found != places_.end()) {
    open_.splice(open_.begin(), open_, found->second);
    if (open_.front().sources.empty()) return open_.front();
    // HDF5 closes the sources of a virtual dataset only with the dataset.
    size_t sources = 0;
    for (auto entry = open_.begin(); entry != open_.end();) {
      sources += entry->sources.size();
      entry = sources > kMostOpen && !entry->sources.empty() ? close(entry) : ++entry;
    }
    if (places_.contains(&dataset)) return open_.front();
  }
  if (open_.size() >= kMostOpen) close(std::prev(open_.end()));
  open_.push_front(as_before(dataset.path, [&] {
    Open made{&dataset, open_file(dataset.path)};
    made.id =
        open_dataset(made.file, dataset.header.name, limits_, dataset.elsewhere.external_folder);
    if (file_of(made.id) != dataset.holder) throw changed_file_error(dataset.holder);
    made.space = Id(CHECK_HDF5(H5Dget_space(made.id)));
    if (shape_of(made.space).size() != dataset.header.shape.size())
      throw changed_file_error(dataset.holder);
    const Id stored(CHECK_HDF5(H5Dget_type(made.id)));
    const Element& element = dataset.header.element;
    made.type = memory_type(element, stored);
    const Element now = element_of(made.type);
    if (now.bytes() != element.bytes() || now.varying != element.varying || !now.refusal.empty())
      throw changed_file_error(dataset.holder);
    return made;
  }));
  places_.emplace(&dataset, open_.begin());
  return open_.front();
}

void LibraryReader::transfer(const Dataset& dataset, const Box& box, hid_t properties, void* into) {
  Open& opened = open(dataset);
  // While it is open with our folder for external files, nobody could open it with another.
  std::list<Open> closing;
  if (dataset.header.external) {
    places_.erase(&dataset);
    closing.splice(closing.end(), open_, open_.begin());
  }
  std::vector<const Elsewhere::Piece*> pieces;
  std::vector<Id> held;  // While we have a source open, HDF5 cannot fail to lock it.
  for (const Elsewhere::Piece& piece : dataset.elsewhere.pieces) {
    if (!piece.supplies(box) || (!pieces.empty() && pieces.back()->path == piece.path)) continue;
    pieces.push_back(&piece);
    if (dataset.header.layout != H5D_VIRTUAL || opened.sources.contains(piece.path)) continue;
    held.push_back(as_before(piece.path, [&] {
      check_size(piece);  // HDF5 will look for it by name.
      return open_file(piece.path);
    }));
  }
  Session::current().reading_rows(dataset.header.layout != H5D_VIRTUAL);
  if (box.start.empty()) {
    CHECK_HDF5(H5Dread(opened.id, opened.type, H5S_ALL, H5S_ALL, properties, into));
  } else {
    const int rank = static_cast<int>(box.count.size());
    const Id memory(CHECK_HDF5(H5Screate_simple(rank, box.count.data(), nullptr)));
    CHECK_HDF5(H5Sselect_hyperslab(opened.space, H5S_SELECT_SET, box.start.data(), nullptr,
                                   box.count.data(), nullptr));
    CHECK_HDF5(H5Dread(opened.id, opened.type, memory, opened.space, properties, into));
  }
  for (const Elsewhere::Piece* piece : pieces) {
    if (dataset.header.layout == H5D_VIRTUAL) opened.sources.insert(piece->path);
    if (!piece->raw) continue;
    as_before(piece->path, [&] { check_size(*piece); });
    Session::current().file(piece->path);
  }
}

void LibraryReader::read(const Dataset& dataset, const Box& box, std::span<uint8_t> into) {
  if (into.empty()) return;
  std::ranges::fill(into, 0);  // HDF5 leaves alone what was never written and has no fill value.
  session().run([&] { transfer(dataset, box, H5P_DEFAULT, into.data()); });
}

std::span<uint8_t> LibraryReader::read_sequence(const Dataset& dataset, const Box& box,
                                                Scratch& memory) {
  SequenceMemory wanted{memory, limits_.record_bytes};
  hvl_t sequence{};
  try {
    session().run([&] {
      const Id properties(CHECK_HDF5(H5Pcreate(H5P_DATASET_XFER)));
      CHECK_HDF5(H5Pset_vlen_mem_manager(properties, allocate, &wanted, release, nullptr));
      // By default HDF5 clears a megabyte for each read.
      CHECK_HDF5(H5Pset_buffer(properties, 1024, nullptr, nullptr));
      transfer(dataset, box, properties, &sequence);
    });
  } catch (const std::exception&) {
    if (wanted.asked <= wanted.most) throw;
    throw_past_limit(cat("the row has ", with_commas(wanted.asked), " bytes"), "record_bytes",
                     wanted.most);
  }
  return {static_cast<uint8_t*>(sequence.p), sequence.len * dataset.header.element.bytes()};
}

Bytes LibraryReader::read_chunk(const Dataset& dataset, const Dims& start, Scratch& memory,
                                uint32_t& skipped) {
  return session().run([&]() -> Bytes {
    const Open& opened = open(dataset);
    Session::current().reading_rows(true);
    hsize_t stored = 0;
    if (H5Dget_chunk_storage_size(opened.id, start.data(), &stored) < 0 || stored == 0) return {};
    if (stored > dataset.file_size) throw Error(ErrorKind::Format, "it is larger than the file");
    size_t size = stored;
    uint8_t* into = memory.reserve(size);
#if H5_VERSION_GE(2, 0, 0)
    CHECK_HDF5(H5Dread_chunk2(opened.id, H5P_DEFAULT, start.data(), &skipped, into, &size));
#else
    CHECK_HDF5(H5Dread_chunk(opened.id, H5P_DEFAULT, start.data(), &skipped, into));
#endif
    return {into, std::min<size_t>(size, stored)};
  });
}

}  // namespace safeio::hdf5
