// Process-wide settings: the SIMD target and how long calls are interrupted.
//
// Calls that take `n_threads` read 0 as one thread per core. Their results never depend on it.
#pragma once

#include <string>
#include <vector>

namespace arpal {

/// The SIMD targets that this build and CPU both support, best first.
std::vector<std::string> simd_targets();
std::string simd_target();
/// Forces a target, for tests and benchmarks. Targets differ in the last bits of their results,
/// so switch only while no other object of this library exists.
void set_simd_target(const std::string& name);

/// Long calls run `hook` on the calling thread about 20 times a second. If it throws, the call
/// ends with that exception and the objects involved stay usable.
void set_interrupt_hook(void (*hook)());

/// Hands freed heap memory back to the system, where the allocator would otherwise keep it.
void release_freed_memory();

}  // namespace arpal
