#pragma once

#include "bindings/bindings.h"
#include "sources/sample_reader.h"
#include "storage/wishes.h"

namespace safeio::bindings {

/// The labels of the positions from `start` to `stop`, back to back; how many each has; their ids;
/// and the errors of those that could not be read, which have none.
template <class LabelledSource>
py::tuple scan_labels(const LabelledSource& source, int64_t start, int64_t stop) {
  const DType dtype = source.fields()[1].dtype;
  std::vector<uint8_t> values;
  std::vector<int64_t> counts, ids;
  std::vector<Error> errors;
  without_gil([&] {
    SampleReader reader(source, source.label_reader());
    const ReadAhead ahead([&] {
      const std::unique_ptr<Reader> scout = source.label_reader();
      for (int64_t position = start; position < stop; ++position) scout->will_need(position);
    });
    for (int64_t position = start; position < stop; ++position) {
      counts.push_back(0);
      ids.push_back(-1);
      try {
        const Sample& sample = reader.read(position);
        const Bytes labels = sample.values[1].bytes;
        values.insert(values.end(), labels.begin(), labels.end());
        counts.back() = static_cast<int64_t>(labels.size() / dtype.size);
        ids.back() = sample.id;
      } catch (const Error& error) {
        if (!error.skippable()) throw;
        errors.push_back(error);
      }
    }
  });
  py::list exceptions;
  for (const Error& error : errors) exceptions.append(to_exception(error));
  const std::vector<size_t> shape{values.size() / dtype.size};
  return py::make_tuple(py::array(to_numpy(dtype), shape, values.data()), to_array(counts),
                        to_array(ids), exceptions);
}

}  // namespace safeio::bindings
