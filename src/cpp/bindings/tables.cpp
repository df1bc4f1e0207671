#include "bindings/bindings.h"
#include "sources/ctf/ctf_source.h"
#include "sources/ctf/infer.h"
#include "sources/kaldi/kaldi_source.h"

namespace safeio::bindings {
namespace {

using ctf::CtfSource;
using kaldi::KaldiSource;
using StreamTuple = std::tuple<std::string, std::string, int64_t, bool>;

std::shared_ptr<CtfSource> open_ctf(const std::string& path,
                                    const std::vector<StreamTuple>& streams,
                                    const std::string& dtype, bool csr,
                                    std::optional<bool> sequences, const Limits& limits) {
  ctf::Options options{.dtype = dtype_named(dtype), .csr = csr, .sequences = sequences};
  for (const auto& [name, alias, dim, sparse] : streams)
    options.streams.push_back({name, alias, dim, sparse});
  return without_gil([&] { return std::make_shared<CtfSource>(path, options, limits); });
}

py::list infer_streams(const std::string& path, const Limits& limits) {
  py::list streams;
  for (const ctf::Stream& stream : without_gil([&] { return ctf::infer_streams(path, limits); }))
    streams.append(py::make_tuple(to_text(stream.name), stream.dim, stream.sparse));
  return streams;
}

std::shared_ptr<KaldiSource> open_kaldi(const std::string& path, bool scp, const std::string& root,
                                        bool targets, const Limits& limits,
                                        const std::string& access) {
  const kaldi::Options options{scp, root, targets, access};
  return without_gil([&] { return std::make_shared<KaldiSource>(path, options, limits); });
}

py::list keys(const KaldiSource& source, const std::vector<int64_t>& positions) {
  py::list names;
  for (const int64_t position : positions) {
    require_index(source, position);
    names.append(to_text(source.table().key(position)));
  }
  return names;
}

py::list layouts(const KaldiSource& source) {
  py::list all;
  for (const kaldi::Layout& layout : without_gil([&] { return source.layouts(); })) {
    py::list parts;
    for (const kaldi::Part& part : layout.object.parts) {
      parts.append(py::make_tuple(to_text(part.name), part.role != kaldi::Part::Input,
                                  part.form.cols, part.first_time, part.last_time));
    }
    all.append(py::make_tuple(layout.first, layout.count, parts));
  }
  return all;
}

}  // namespace

void bind_tables(py::module_& module) {
  py::class_<CtfSource, Source, std::shared_ptr<CtfSource>>(module, "CtfSource")
      .def(py::init(&open_ctf), "path"_a, "streams"_a, "dtype"_a, "csr"_a, "sequences"_a,
           "limits"_a)
      .def_property_readonly("has_steps", &CtfSource::has_steps);
  module.def("infer_streams", infer_streams, "path"_a, "limits"_a);

  py::class_<KaldiSource, Source, std::shared_ptr<KaldiSource>>(module, "KaldiSource")
      .def(py::init(&open_kaldi), "path"_a, "scp"_a, "root"_a, "targets"_a, "limits"_a,
           "access"_a = "")
      .def_property_readonly("kind",
                             [](const KaldiSource& source) {
                               constexpr std::array kNames{"arrays", "examples", "chain examples"};
                               return kNames.at(source.usual().kind);
                             })
      .def_property_readonly("constant_rows",
                             [](const KaldiSource& source) {
                               std::vector<std::optional<int64_t>> rows;
                               for (const Field& field : source.fields())
                                 rows.push_back(source.schema().constant_rows(field.name));
                               return rows;
                             })
      .def("keys", keys, "positions"_a)
      .def("layouts", layouts);
}

}  // namespace safeio::bindings
