#pragma once

// Base classes that delete the copy and move operations.

namespace shardwell::detail {

/// The base of a class that is never copied or moved, because others point to it or it owns a
/// handle.
class Pinned {
 public:
  Pinned(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned& operator=(Pinned&&) = delete;

 protected:
  Pinned() = default;
  ~Pinned() = default;
};

/// The base of an abstract class whose implementations are owned through a pointer to it.
class Interface : Pinned {  // NOLINT(*-special-member-functions): Pinned deletes them
 public:
  virtual ~Interface() = default;
};

}  // namespace shardwell::detail
