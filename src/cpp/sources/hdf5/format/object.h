#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "sources/hdf5/format/access.h"

namespace safeio::hdf5 {

/// The kinds of message in an object's header that bear on its data.
enum class Message : uint16_t {
  Dataspace = 1,
  LinkInfo = 2,
  Datatype = 3,
  OldFill = 4,
  Fill = 5,
  Link = 6,
  ExternalFiles = 7,
  Layout = 8,
  Filters = 11,
  Attribute = 12,
  SharedTable = 15,
  Continuation = 16,
  SymbolTable = 17,
  AttributeInfo = 21,
  CacheImage = 24,
};

/// Where an object's header is.
struct Handle {
  Volume volume;
  uint64_t address = kNone;

  [[nodiscard]] std::pair<size_t, uint64_t> key() const { return {volume.file, address}; }
};

/// A group, a dataset or a named type: the messages of its header.
class Object {
 public:
  Object(Access& access, const Handle& handle);

  [[nodiscard]] bool has(Message kind) const;
  [[nodiscard]] bool is_group() const {
    return has(Message::SymbolTable) || has(Message::LinkInfo);
  }
  /// Also for one that lacks some of a dataset's messages, so that its damage comes to light.
  [[nodiscard]] bool is_dataset() const { return has(Message::Layout) || has(Message::Dataspace); }

  /// The first message of a kind, wherever it is kept; or no bytes.
  [[nodiscard]] Buffer first(Access& access, Message kind) const;
  /// As `first`, but only from this header, so that no chain of references can loop.
  [[nodiscard]] Buffer own(Message kind) const;
  /// All the links or all the attributes, whether they are in the header or in a heap.
  void for_each(Access& access, Message kind, const std::function<void(Bytes)>& visit) const;

  Handle handle;

 private:
  struct Entry {
    Message kind;
    bool shared;
    Buffer bytes;
  };

  void add_messages(Cursor at, bool old, bool ordered);

  std::vector<Entry> entries_;
};

/// The message that `reference` stands for.
Buffer shared_message(Access& access, const Volume& volume, Message kind, Bytes reference);

}  // namespace safeio::hdf5
