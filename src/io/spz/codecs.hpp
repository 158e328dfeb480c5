#pragma once

// The encodings of a StreamPress chunk. Each throws Damage unless the bytes are sound.

#include "src/io/arrays/matrix_rows.hpp"
#include "src/io/spz/byte_reader.hpp"

namespace symnmf::spz {

/// In the order of their codes in the header.
enum class ValueType : std::uint8_t { u8, u16, u32, f32, f16, quantised, f64 };
enum class Codec : std::uint8_t { raw, fp16, quant8, fp16_rans, fp32_rans };

/// A quantised value is minimum + step × its byte.
struct Quantiser {
  float step = 0;
  float minimum = 0;
};

/// The `starts` of so many columns, and as `columns` the stored row of each entry.
HostRows decode_pattern(Bytes stream, Index columns, Index entries);
std::vector<float> decode_sparse_values(Bytes stream, Index entries, ValueType type,
                                        Quantiser quantiser);
/// With `chained`, each stored byte is the XOR of a value's byte and the one before.
std::vector<float> decode_dense_values(Bytes chunk, Index entries, ValueType type, Codec codec,
                                       bool chained);

}  // namespace symnmf::spz
