#include "buffer.hpp"

#include <sys/mman.h>

#include <new>

namespace arpal {
namespace {

constexpr std::size_t kMappedBytes = std::size_t{2} << 20U;
constexpr std::align_val_t kCacheLine{64};

}  // namespace

void* allocate(std::size_t bytes) {
  if (bytes < kMappedBytes) return ::operator new(bytes, kCacheLine);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void Release::operator()(void* memory) const {
  if (bytes < kMappedBytes) {
    ::operator delete(memory, kCacheLine);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace arpal
