#include <iostream>
#include <utility>

#include "arpal/runtime.hpp"
#include "check.hpp"

namespace tests {
namespace {

auto& all() {
  static std::vector<std::pair<const char*, void (*)()>> list;
  return list;
}

}  // namespace

bool add(const char* name, void (*body)()) noexcept {
  all().emplace_back(name, body);
  return true;
}

void check(bool holds, const char* what, const char* file, int line) {
  if (!holds)
    throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + what);
}

}  // namespace tests

int main() {
  bool failed = false;
  for (const std::string& target : arpal::simd_targets()) {
    arpal::set_simd_target(target);
    int n_passed = 0;
    for (const auto& [name, body] : tests::all()) {
      try {
        body();
        ++n_passed;
      } catch (const std::exception& error) {
        failed = true;
        std::cout << "FAILED " << name << ": " << error.what() << '\n';
      }
    }
    std::cout << target << ": " << n_passed << " of " << tests::all().size() << " passed\n";
  }
  return failed ? 1 : 0;
}
