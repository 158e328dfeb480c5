#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <stdexcept>

#include "src/core/view.hpp"

namespace symnmf::spz {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are stored");

/// What is wrong with a file. The message is completed where the file's name is known.
struct Damage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool sound, const char* otherwise) {
  if (!sound) throw Damage(otherwise);
}

using Bytes = std::span<const std::uint8_t>;

/// Reads little-endian fields one after another, and never past the end.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  Bytes rest() const { return rest_; }

  Bytes bytes(std::uint64_t count) {
    require(count <= rest_.size(), "a field runs past the end of its section");
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  template <class T>
  T number() {
    T value;
    std::memcpy(&value, bytes(sizeof value).data(), sizeof value);
    return value;
  }

  /// A 32-bit count of bytes, and then those.
  ByteReader sized() { return ByteReader(bytes(number<std::uint32_t>())); }

  /// Seven bits a byte, the lowest first, for as long as the top bit is set.
  std::uint32_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const auto byte = number<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7FU} << shift;
      require(shift < 32 && value >> 32U == 0, "an integer has more than 32 bits");
      if (byte < 0x80) return static_cast<std::uint32_t>(value);
    }
  }

 private:
  Bytes rest_;
};

/// The field at a fixed place in a header or a record.
template <class T>
T field_at(Bytes record, std::size_t place) {
  ByteReader reader(record);
  reader.bytes(place);
  return reader.number<T>();
}

}  // namespace symnmf::spz
