#pragma once

#include <memory>

#include "arpal/rows.hpp"

namespace arpal {

struct Release {
  std::size_t bytes = 0;
  void operator()(void* memory) const;
};

void* allocate(std::size_t bytes);

/// Uninitialised, cache-line aligned memory. Large blocks come straight from the system, so that
/// they use huge pages and are given back when freed.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size)
      : memory_(static_cast<T*>(allocate(size * sizeof(T))), Release{size * sizeof(T)}) {}

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] Index bytes() const {
    return memory_ ? static_cast<Index>(memory_.get_deleter().bytes) : 0;
  }

  /// Makes room for `size` values; the contents are lost if it grows.
  T* reserve(Index size) {
    if (size * static_cast<Index>(sizeof(T)) > bytes()) {
      memory_.reset();
      *this = Buffer(size);
    }
    return data();
  }

 private:
  std::unique_ptr<T, Release> memory_;
};

}  // namespace arpal
