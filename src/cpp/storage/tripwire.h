#pragma once

namespace safeio {

/// Tells whether this machine's kernel has seen an event on a file since the wire was set. Dates
/// alone cannot tell a write from a `touch`.
///
/// It is only a number: all wires share two inotify instances, which hold the newest few hundred.
class Tripwire {
 public:
  enum class Event { Write, Attributes };
  enum class State { Intact, Tripped, Unknown };

  Tripwire() = default;
  Tripwire(int descriptor, Event event);

  /// What became of this wire, given one that was set later for the same file and event.
  [[nodiscard]] State state_by(const Tripwire& later) const;

 private:
  int watch_ = -1;
};

}  // namespace safeio
