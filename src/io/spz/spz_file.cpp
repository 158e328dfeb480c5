// A file is a header of 128 bytes, an index with a record for each chunk of columns, the chunks,
// metadata and a footer of 16 bytes. A transposed copy and tables of annotations may follow the
// chunks, and are skipped.

#include "src/io/spz/spz_file.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <fstream>

#include "src/core/threads.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/io/spz/codecs.hpp"

namespace symnmf {
namespace spz {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr Index header_bytes = 128;
constexpr Index footer_bytes = 16;
constexpr int sparse_version = 2;
constexpr int dense_version = 3;
/// A constant stream takes no space at all, so a few bytes could claim any amount of memory. Real
/// matrices have a few entries for each byte.
constexpr double free_entries = 4e6;
constexpr double most_entries_a_byte = 1e4;

/// Any thread may read any part.
struct File {
  explicit File(const std::filesystem::path& file)
      : path(file), size(static_cast<Index>(file_size(file))) {}

  std::vector<std::uint8_t> read(U64 offset, U64 length) const {
    const auto end = static_cast<U64>(size);
    require(offset <= end && length <= end - offset, "a section lies outside the file");
    std::vector<std::uint8_t> bytes(length);
    std::ifstream in(path, std::ios::binary);
    in.seekg(static_cast<Index>(offset))
        .read(reinterpret_cast<char*>(bytes.data()), static_cast<Index>(length));
    require(in.good(), "a section cannot be read");
    return bytes;
  }

  /// Runs the work, and names this file in any complaint.
  template <class Work>
  auto checked(const Work& work) const {
    try {
      return work();
    } catch (const Damage& damage) {
      throw InputError(fmt::format("{} is a damaged .spz file: {}", path.string(), damage.what()));
    }
  }

  std::filesystem::path path;
  Index size;
};

int version_of(const File& file) {
  const std::vector<std::uint8_t> start = file.read(0, std::min<Index>(file.size, 6));
  require(start.size() == 6 && std::memcmp(start.data(), "SPRZ", 4) == 0,
          "it does not start with SPRZ");
  const int version = field_at<std::uint16_t>(start, 4);
  if (version == sparse_version || version == dense_version) return version;
  throw InputError(
      fmt::format("{} is a StreamPress file of version {}, and symnmf reads versions 2 and 3. To "
                  "convert it, in "
                  "R: RcppML::st_write(RcppML::st_read('{}'), 'new.spz')",
                  file.path.string(), version, file.path.string()));
}

/// Ranks and their threads each take some blocks of the file. Collective.
void check_sum(const Comm& comm, const File& file, U32 expected) {
  constexpr Index block_bytes = 1 << 19;
  const Range covered{0, file.size - footer_bytes};
  const Range mine = Partition{ceil_div(covered.end, block_bytes), comm.size(), comm.rank()}.mine();
  struct Sum {
    uLong crc = 0;
    Index bytes = 0;
  };
  const auto joined = [](const std::vector<Sum>& parts) {
    Sum all;
    for (const Sum& part : parts)
      all = {crc32_combine(all.crc, part.crc, part.bytes), all.bytes + part.bytes};
    return all;
  };
  std::vector<Sum> sums(mine.size());
  comm.agree([&] {
    share_items(mine.size(), block_bytes, [&](Index at) {
      const Range block =
          Range{0, block_bytes}.shifted((mine.begin + at) * block_bytes).within(covered);
      const auto bytes = file.checked([&] { return file.read(block.begin, block.size()); });
      sums[at] = {crc32_z(0, bytes.data(), bytes.size()), block.size()};
    });
  });
  const Sum whole = joined(comm.join(std::vector{joined(sums)}));
  file.checked([&] { require(whole.crc == expected, "its checksum is wrong"); });
}

std::vector<std::string> names_in(Bytes body, const InputFile& source) {
  std::vector<std::string> names;
  for (std::string_view rest(reinterpret_cast<const char*>(body.data()), body.size());
       !rest.empty();) {
    const std::size_t end = rest.find('\0');
    require(end != std::string_view::npos, "a name has no end");
    const std::string_view name = rest.substr(0, end);
    names.push_back(
        normal_form(source.encoding.empty() ? std::string(name) : to_utf8(name, source.encoding)));
    rest.remove_prefix(end + 1);
  }
  require_utf8(names, source.path);
  return names;
}

/// The file lists where each row is stored, and this returns what each stored row is.
std::vector<int> inverse_permutation(Bytes body, Index rows) {
  require(body.empty() || std::ssize(body) == 4 * rows, "its order of rows has the wrong length");
  std::vector<int> original(body.size() / 4, -1);
  ByteReader reader(body);
  for (int row = 0; row < std::ssize(original); ++row) {
    const auto stored = reader.number<U32>();
    require(stored < original.size() && original[stored] < 0,
            "its order of rows is no permutation");
    original[stored] = row;
  }
  return original;
}

class Reader {
 public:
  explicit Reader(const InputFile& source)
      : file(source.path),
        sparse_(file.checked([&] { return version_of(file); }) == sparse_version) {
    file.checked([&] {
      require(file.size >= header_bytes + footer_bytes, "it is cut short");
      footer_ = file.read(file.size - footer_bytes, footer_bytes);
      require(std::memcmp(&footer_[12], "SPEN", 4) == 0, "it is cut short, or has no footer");
    });
  }

  U32 checksum() const { return field_at<U32>(footer_, 4); }

  /// All of the matrix but its decoder.
  SpzMatrix read_index(const InputFile& source) {
    const std::vector<std::uint8_t> header = file.read(0, header_bytes);
    rows_ = field_at<U32>(header, 8);
    SpzMatrix matrix{{rows_, field_at<U32>(header, 12), sparse_}};
    matrix.chunks.place = file.path;
    matrix.description = sparse_ ? "sparse StreamPress" : "dense StreamPress";
    require_shape(rows_, matrix.chunks.cols, file.path);
    type_ = field_at<ValueType>(header, sparse_ ? 40 : 36);
    data_ = field_at<U64>(header, sparse_ ? 64 : 48);
    require(data_ <= static_cast<U64>(file.size), "a section lies outside the file");
    if (sparse_) {
      require(type_ <= ValueType::f64, "its type of value is unknown");
      record_bytes_ = 48;
    } else {
      codec_ = field_at<Codec>(header, 80);
      chained_ = header[81] != 0;
      require(codec_ <= Codec::fp32_rans, "its codec is unknown");
      require(codec_ != Codec::raw || type_ == ValueType::f32 || type_ == ValueType::f64,
              "its type of value is unknown");
      record_bytes_ = codec_ == Codec::raw ? 24 : 40;
    }
    const Index chunks = field_at<U32>(header, 28);
    index_ = file.read(field_at<U64>(header, sparse_ ? 48 : 40), chunks * record_bytes_);
    const Index entries = list_chunks(chunks, matrix.chunks);
    require(!sparse_ || static_cast<U64>(entries) == field_at<U64>(header, 16),
            "its chunks do not add up to its entries");
    if (static_cast<double>(entries + rows_ + matrix.chunks.cols) >
        free_entries + most_entries_a_byte * static_cast<double>(file.size))
      throw InputError(file.path.string() +
                       " unpacks past the limit of 10,000 entries, rows and columns for each byte");
    if (sparse_) read_metadata(field_at<U64>(header, 80), source, matrix);
    if (header[42] == 0) original_rows_.clear();
    require(!sparse_ || header[42] == 0 || entries == 0 || !original_rows_.empty(),
            "its rows are sorted, but their order is missing");
    return matrix;
  }

  HostRows decode(Index chunk) const {
    const Bytes record = record_of(chunk);
    const Index columns = field_at<U32>(record, 4);
    if (!sparse_) {
      const std::size_t at = codec_ == Codec::raw ? 8 : 16;
      const auto bytes = section(field_at<U64>(record, at), field_at<U64>(record, at + 8));
      return {columns, decode_dense_values(bytes, rows_ * columns, type_, codec_, chained_)};
    }
    const Index entries = field_at<U32>(record, 8);
    if (entries == 0) return {columns, {}, std::vector<Index>(columns + 1)};
    const auto stream = [&](std::size_t at) {
      return section(field_at<U32>(record, at), field_at<U32>(record, at + 8));
    };
    HostRows decoded = decode_pattern(stream(12), columns, entries);
    decoded.values = decode_sparse_values(
        stream(16), entries, type_, {field_at<float>(record, 36), field_at<float>(record, 40)});
    for (int& row : decoded.columns) {
      require(row >= 0 && row < rows_, "an entry lies outside the matrix");
      if (!original_rows_.empty()) row = original_rows_[row];
    }
    return decoded;
  }

  File file;

 private:
  Bytes record_of(Index chunk) const {
    return Bytes(index_).subspan(chunk * record_bytes_, record_bytes_);
  }

  std::vector<std::uint8_t> section(U64 offset, U64 length) const {
    require(offset <= static_cast<U64>(file.size), "a section lies outside the file");
    return file.read(data_ + offset, length);
  }

  /// Returns the number of entries.
  Index list_chunks(Index count, ColumnChunks& matrix) const {
    Range columns;
    Index entries = 0;
    for (Index chunk = 0; chunk < count; ++chunk) {
      const Bytes record = record_of(chunk);
      require(field_at<U32>(record, 0) == columns.end, "its chunks do not follow one another");
      columns = {columns.end, columns.end + field_at<U32>(record, 4)};
      require(!columns.empty() && columns.end <= matrix.cols, "a chunk lies outside the matrix");
      const Index places = rows_ * columns.size();
      const Index stored = sparse_ ? Index{field_at<U32>(record, 8)} : places;
      require(stored <= places, "a chunk has more entries than places");
      matrix.chunks.push_back({columns, stored});
      entries += stored;
    }
    require(columns.end == matrix.cols, "its chunks do not cover its columns");
    return entries;
  }

  void read_metadata(U64 position, const InputFile& source, SpzMatrix& matrix) {
    if (position == 0) return;
    const std::vector<std::uint8_t> bytes = file.read(position, field_at<U32>(footer_, 0));
    ByteReader items(bytes);
    for (auto left = items.number<U32>(); left > 0; --left) {
      const auto key = items.number<std::uint8_t>();
      const Bytes body = items.sized().rest();
      if (key == 0) matrix.row_names = names_in(body, source);
      if (key == 1) matrix.column_names = names_in(body, source);
      if (key == 2) original_rows_ = inverse_permutation(body, rows_);
    }
  }

  bool sparse_;
  std::vector<std::uint8_t> footer_;
  std::vector<std::uint8_t> index_;
  Index record_bytes_ = 0;
  Index rows_ = 0;
  U64 data_ = 0;  ///< where the chunks' offsets count from
  ValueType type_ = ValueType::f32;
  Codec codec_ = Codec::raw;
  bool chained_ = false;
  std::vector<int> original_rows_;  ///< of each stored row, if the writer sorted them
};

}  // namespace
}  // namespace spz

SpzMatrix open_spz(const Comm& comm, const InputFile& source) {
  std::shared_ptr<spz::Reader> reader;
  comm.agree([&] { reader = std::make_shared<spz::Reader>(source); });
  spz::check_sum(comm, reader->file, reader->checksum());
  SpzMatrix matrix;
  comm.agree([&] { matrix = reader->file.checked([&] { return reader->read_index(source); }); });
  matrix.chunks.decode = [reader](Index chunk) {
    return reader->file.checked([&] { return reader->decode(chunk); });
  };
  return matrix;
}

bool is_sparse_spz(const InputFile& source) {
  const spz::File file(source.path);
  return file.checked([&] { return spz::version_of(file); }) == spz::sparse_version;
}

}  // namespace symnmf
