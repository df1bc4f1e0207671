#include "sources/hdf5/contents.h"

#include "sources/hdf5/library_reader.h"

namespace safeio::hdf5 {
namespace {

/// Returns `use(file)`, in a Session and with `where` in its errors.
template <class Use>
auto with_file(FileSet& files, const Location& where, const Use& use) {
  try {
    return Session(files).run([&] { return use(open_file(*where.path)); });
  } catch (Error& error) {
    error.at(where);
    throw;
  }
}

void check_size(uint64_t bytes, const Location& where, const Limits& limits) {
  if (bytes <= limits.record_bytes) return;
  throw_past_limit(cat(quote(*where.dataset), " has ", with_commas(bytes), " bytes"),
                   "record_bytes", limits.record_bytes);
}

}  // namespace

std::vector<Header> read_headers(const std::string& path,
                                 const std::optional<std::vector<std::string>>& names,
                                 const Limits& limits) {
  FileSet files;
  return with_file(files, {.path = path}, [&](hid_t file) {
    std::vector<Header> headers;
    for (const std::string& name : names ? *names : link_names(file, limits)) {
      try {
        if (const std::optional<Id> dataset = find_dataset(file, name, limits))
          headers.push_back(header_of(*dataset, name));
      } catch (Error& error) {
        error.at({.dataset = name});
        if (names || !error.skippable()) throw;
        headers.push_back(
            {.name = name, .element = {.refusal = error.cause}, .layout = H5D_LAYOUT_ERROR});
      }
    }
    return headers;
  });
}

Array read_array(const std::string& path, const std::string& name, const Limits& limits) {
  const Location where{.path = path, .dataset = name};
  FileSet files;
  const Dataset dataset = with_file(files, where, [&](hid_t file) {
    return Dataset(path, open_dataset(file, name, limits), name, limits);
  });
  try {
    const Header& header = dataset.header;
    const Element& element = header.element;
    if (element.varying) throw Error(ErrorKind::Schema, "the dataset's rows vary in length");
    const uint64_t bytes = volume(header.shape, element.bytes());
    check_size(bytes, where, limits);
    Array array{element.dtype, header.shape, std::vector<uint8_t>(bytes)};
    array.shape.insert(array.shape.end(), element.cell.begin(), element.cell.end());
    LibraryReader(files, limits)
        .read(dataset, {Dims(header.shape.size()), header.shape}, array.bytes);
    element.finish(array.bytes);
    return array;
  } catch (Error& error) {
    error.at(where);
    throw;
  }
}

std::string read_text(const std::string& path, const std::string& name, const Limits& limits) {
  const Location where{.path = path, .dataset = name};
  FileSet files;
  return with_file(files, where, [&](hid_t file) -> std::string {
    const Id dataset = open_dataset(file, name, limits);
    const Id type(CHECK_HDF5(H5Dget_type(dataset))), space(CHECK_HDF5(H5Dget_space(dataset)));
    if (CHECK_HDF5(H5Tget_class(type)) != H5T_STRING ||
        CHECK_HDF5(H5Sget_simple_extent_npoints(space)) != 1) {
      throw Error(ErrorKind::Schema, "the dataset does not hold one string");
    }
    if (CHECK_HDF5(H5Tis_variable_str(type)) > 0) {
      char* text = nullptr;
      CHECK_HDF5(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&text)));
      const std::unique_ptr<char, herr_t (*)(void*)> owner(text, H5free_memory);
      return text != nullptr ? text : "";
    }
    const size_t size = CHECK_HDF5(H5Tget_size(type));
    check_size(size, where, limits);
    std::string text(size, '\0');
    CHECK_HDF5(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
    return text.substr(0, text.find('\0'));
  });
}

}  // namespace safeio::hdf5
