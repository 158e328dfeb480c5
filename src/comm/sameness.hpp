#pragma once

#include <string_view>

#include "src/comm/comm.hpp"

namespace symnmf {

/// Tells whether the ranks of one job were given the same thing. It is never stored.
class Sameness {
 public:
  Sameness& add(std::string_view bytes) {
    hash_ = 1'000'003 * hash_ + std::hash<std::string_view>()(bytes);
    return *this;
  }
  template <class T>
  Sameness& add_values(std::span<const T> values) {
    return add({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  /// Both are collective.
  bool holds(const Comm& comm) const {
    const std::string own = std::to_string(hash_);
    return !comm.any(comm.broadcast(own) != own);
  }
  void require(const Comm& comm, const std::string& otherwise) const {
    if (!holds(comm)) throw InputError(otherwise);
  }

 private:
  std::size_t hash_ = 0;
};

}  // namespace symnmf
