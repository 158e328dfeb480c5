#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace symnmf {

using Index = std::int64_t;

/// Bad usage or bad input: the program exits with status 2. Any other exception gives status 1.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The run was asked to stop, and has saved what it could.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Message { note, warning, progress };

/// The word for a value of an enum that has a `names_of` function, as flags and outputs spell it.
template <class Enum>
std::string name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

}  // namespace symnmf
