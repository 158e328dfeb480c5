#pragma once

#include <array>
#include <string>

namespace symnmf {

/// The word for a value of an enum that has a `names_of` function, as flags and outputs spell it.
template <class Enum>
std::string name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

}  // namespace symnmf
