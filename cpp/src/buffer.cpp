#include "buffer.hpp"

#include <sys/mman.h>

#include <new>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "arpal/runtime.hpp"

namespace arpal {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
constexpr std::align_val_t kCacheLine{64};

std::size_t mapped_size(std::size_t bytes) {
  return (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

}  // namespace

void* allocate(std::size_t bytes) {
  if (bytes < kHugePage) return ::operator new(bytes, kCacheLine);
  // Huge pages start on multiples of their size, so map more than enough and trim the front.
  void* mapping = mmap(nullptr, mapped_size(bytes) + kHugePage, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  const std::size_t front = -reinterpret_cast<std::uintptr_t>(mapping) % kHugePage;
  std::byte* memory = static_cast<std::byte*>(mapping) + front;
  if (front > 0) munmap(mapping, front);
  munmap(memory + mapped_size(bytes), kHugePage - front);
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void release_freed_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void Release::operator()(void* memory) const {
  if (bytes < kHugePage) {
    ::operator delete(memory, kCacheLine);
  } else {
    munmap(memory, mapped_size(bytes));
  }
}

}  // namespace arpal
