#include <atomic>

#include "arpal/runtime.hpp"
#include "require.hpp"
#include "simd/ops.hpp"

namespace arpal {
namespace simd {

namespace baseline {
extern const Ops kOps;
}
#ifdef ARPAL_X86_TARGETS
namespace avx2 {
extern const Ops kOps;
}
namespace avx512 {
extern const Ops kOps;
}
#endif

namespace {

std::vector<const Ops*> supported() {
  std::vector<const Ops*> targets;
#ifdef ARPAL_X86_TARGETS
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    targets.push_back(&avx512::kOps);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    targets.push_back(&avx2::kOps);
  }
#endif
  targets.push_back(&baseline::kOps);
  return targets;
}

std::atomic<const Ops*>& current() {
  static std::atomic<const Ops*> target{supported().front()};
  return target;
}

}  // namespace

const Ops& ops() { return *current().load(std::memory_order_relaxed); }

}  // namespace simd

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const simd::Ops* target : simd::supported()) names.emplace_back(target->name);
  return names;
}

std::string simd_target() { return simd::ops().name; }

void set_simd_target(const std::string& name) {
  for (const simd::Ops* target : simd::supported()) {
    if (name == target->name) {
      simd::current() = target;
      return;
    }
  }
  fail("SIMD target '", name, "' is not available on this machine");
}

}  // namespace arpal
