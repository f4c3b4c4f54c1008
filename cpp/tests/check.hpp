// Declaring tests and checking inside them. Each test runs once per SIMD target.
#pragma once

#include <stdexcept>

namespace tests {

bool add(const char* name, void (*body)()) noexcept;
void check(bool holds, const char* what, const char* file, int line);

template <class Error = std::invalid_argument, class Call>
bool throws(const Call& call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

}  // namespace tests

#define TEST(name)                                          \
  static void name();                                       \
  static const bool name##_added = tests::add(#name, name); \
  static void name()

#define CHECK(...) tests::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_REFUSED(...) CHECK(tests::throws([&] { (void)(__VA_ARGS__); }))
