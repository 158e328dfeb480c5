#include "src/io/spz/codecs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/dense/half_bits.hpp"

namespace symnmf::spz {
namespace {

/// Range asymmetric numeral systems (Duda 2013), with bytes as symbols.
class Rans {
 public:
  explicit Rans(ByteReader& table) {
    const auto symbols = table.number<std::uint16_t>();
    require(symbols <= frequency_.size(), "a frequency table has over 256 symbols");
    std::uint32_t sum = 0;
    for (int symbol = 0; symbol < symbols; ++symbol) {
      base_[symbol] = sum;
      sum += frequency_[symbol] = table.number<std::uint16_t>();
      require(sum <= slots, "a frequency table has the wrong sum");
      std::fill(symbol_of_.begin() + base_[symbol], symbol_of_.begin() + sum, symbol);
    }
    require(sum == slots, "a frequency table has the wrong sum");
  }

  /// Calls take(i, symbol) for each of the payload's `count` symbols.
  template <class Take>
  void decode(ByteReader payload, Index count, const Take& take) const {
    std::uint32_t state = __builtin_bswap32(payload.number<std::uint32_t>());
    const std::uint8_t* next = payload.rest().data();
    const std::uint8_t* const end = next + payload.rest().size();
    for (Index i = 0; i < count; ++i) {
      const std::uint8_t symbol = symbol_of_[state % slots];
      state = frequency_[symbol] * (state / slots) + state % slots - base_[symbol];
      // Whether a byte is due cannot be predicted, so the first is taken without a branch.
      if (next != end) {
        const auto due = static_cast<std::uint32_t>(state < least_state);
        state = state << (8 * due) | (*next & (0 - due));
        next += due;
      }
      while (state < least_state) {
        require(next != end, "a compressed stream ends early");
        state = state << 8U | *next++;
      }
      take(i, symbol);
    }
    require(next == end && state == least_state, "a compressed stream does not end as it should");
  }

 private:
  static constexpr std::uint32_t slots = 1 << 14;
  static constexpr std::uint32_t least_state = 1 << 23;

  std::array<std::uint32_t, 256> frequency_{};
  std::array<std::uint32_t, 256> base_{};
  std::array<std::uint8_t, slots> symbol_of_{};
};

/// An integer under 255 is its own symbol, and 255 stands for the next of a run of varints.
template <class T>
std::vector<T> decode_integers(ByteReader block, Index count) {
  const Rans rans(block);
  const ByteReader payload = block.sized();
  ByteReader escapes = block.sized();
  std::vector<T> values(count);
  rans.decode(payload, count, [&](Index i, std::uint8_t symbol) {
    values[i] = static_cast<T>(symbol < 255 ? symbol : escapes.varint());
  });
  return values;
}

Index width_of(ValueType type) {
  return type == ValueType::f16 ? 2 : type == ValueType::f32 ? 4 : 8;
}

float from_half(Half half) {
  constexpr Half exponent = 0x7C00;
  constexpr Half fraction = 0x03FF;
  if ((half & exponent) != exponent) return value_of(half);
  return (half & fraction) != 0 ? NAN : std::copysign(HUGE_VALF, value_of(half));
}

std::vector<float> floats_from(Bytes bytes, Index count, ValueType type) {
  require(std::ssize(bytes) == count * width_of(type), "a chunk has the wrong length");
  std::vector<float> values(count);
  ByteReader reader(bytes);
  for (float& value : values) {
    value = type == ValueType::f16   ? from_half(reader.number<Half>())
            : type == ValueType::f32 ? reader.number<float>()
                                     : static_cast<float>(reader.number<double>());
  }
  return values;
}

std::array<float, 256> levels_of(Quantiser quantiser) {
  std::array<float, 256> levels{};
  for (int byte = 0; byte < 256; ++byte) {
    // The format rounds the product, so the compiler must not fuse it with the sum.
    const volatile float product = quantiser.step * static_cast<float>(byte);
    levels[byte] = quantiser.minimum + product;
  }
  return levels;
}

}  // namespace

HostRows decode_pattern(Bytes stream, Index columns, Index entries) {
  ByteReader reader(stream);
  ByteReader counts = reader.sized();
  HostRows pattern{columns, {}, {0}};
  for (Index j = 0; j < columns; ++j) pattern.starts.push_back(pattern.starts[j] + counts.varint());
  require(pattern.starts.back() == entries, "a chunk's columns do not add up to its entries");
  pattern.columns = decode_integers<int>(reader, entries);
  for (Index j = 0; j < columns; ++j) {
    std::uint32_t next = 0;  // it wraps around where rows are in no order
    for (Index e = pattern.starts[j]; e < pattern.starts[j + 1]; ++e) {
      next += static_cast<std::uint32_t>(pattern.columns[e]);
      pattern.columns[e] = static_cast<int>(next++);
    }
  }
  return pattern;
}

std::vector<float> decode_sparse_values(Bytes stream, Index entries, ValueType type,
                                        Quantiser quantiser) {
  ByteReader reader(stream);
  if (type <= ValueType::u32) return decode_integers<float>(reader, entries);
  if (type == ValueType::quantised) {
    const std::array<float, 256> levels = levels_of(quantiser);
    const Rans rans(reader);
    std::vector<float> values(entries);
    rans.decode(reader.sized(), entries,
                [&](Index i, std::uint8_t byte) { values[i] = levels[byte]; });
    return values;
  }
  // Each plane holds one byte of every value.
  const Index planes = reader.number<std::uint8_t>();
  require(planes == width_of(type), "a chunk has the wrong number of byte planes");
  std::vector<std::uint8_t> bytes(entries * planes);
  for (Index plane = 0; plane < planes; ++plane) {
    ByteReader table = reader.sized();
    Rans(table).decode(reader.sized(), entries,
                       [&](Index i, std::uint8_t byte) { bytes[i * planes + plane] = byte; });
  }
  return floats_from(bytes, entries, type);
}

std::vector<float> decode_dense_values(Bytes chunk, Index entries, ValueType type, Codec codec,
                                       bool chained) {
  if (codec == Codec::raw) return floats_from(chunk, entries, type);
  ByteReader reader(chunk);
  if (codec == Codec::quant8) {
    const auto minimum = reader.number<float>();
    const std::array<float, 256> levels =
        levels_of({(reader.number<float>() - minimum) / 255, minimum});
    require(std::ssize(reader.rest()) == entries, "a chunk has the wrong length");
    std::vector<float> values(entries);
    std::ranges::transform(reader.rest(), values.begin(),
                           [&](std::uint8_t byte) { return levels[byte]; });
    return values;
  }
  const ValueType stored = codec == Codec::fp32_rans ? ValueType::f32 : ValueType::f16;
  std::vector<std::uint8_t> bytes;
  if (codec == Codec::fp16) {
    bytes.assign(chunk.begin(), chunk.end());
  } else {
    ByteReader table = reader.sized();
    bytes.resize(entries * width_of(stored));
    Rans(table).decode(reader, std::ssize(bytes),
                       [&](Index i, std::uint8_t byte) { bytes[i] = byte; });
  }
  if (chained) std::partial_sum(bytes.begin(), bytes.end(), bytes.begin(), std::bit_xor<>());
  return floats_from(bytes, entries, stored);
}

}  // namespace symnmf::spz
