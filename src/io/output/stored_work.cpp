// The checksum follows the last byte that HDF5 knows of, so it covers HDF5's own records too, and
// is checked before HDF5 reads them.

#include <fmt/core.h>
#include <zlib.h>

#include <fstream>

#include "src/core/timer.hpp"
#include "src/io/output/checkpoint.hpp"

namespace symnmf {
namespace {

constexpr std::string_view seal_mark = "symnmf crc32 ";
constexpr Index seal_bytes = std::ssize(seal_mark) + 8;

/// The seal for the next so many bytes of a stream.
std::string seal_of(std::istream& in, Index bytes) {
  std::vector<char> buffer(std::clamp<Index>(bytes, 1, 1 << 20));
  uLong sum = crc32(0, nullptr, 0);
  for_pieces({0, bytes}, std::ssize(buffer), [&](Range piece) {
    in.read(buffer.data(), piece.size());
    sum = crc32(sum, reinterpret_cast<const Bytef*>(buffer.data()), static_cast<uInt>(in.gcount()));
  });
  return fmt::format("{}{:08x}", seal_mark, sum);
}

int method_of(const std::filesystem::path& path) {
  const Charge charge(Activity::io);
  std::ifstream in(path, std::ios::binary);
  const std::string due = seal_of(in, static_cast<Index>(file_size(path)) - seal_bytes);
  const std::string found(std::istreambuf_iterator<char>(in), {});
  if (found == due) return H5Reader(path).open("/method_version").values<int>().at(0);
  if (!found.starts_with(seal_mark) && !H5Reader(path).has("/method_version")) return 1;
  throw InputError(fmt::format(
      "cannot resume: {} is damaged, since it does not match its checksum. Restore it, or remove "
      "it to have that work done again",
      path.string()));
}

}  // namespace

void seal(const Comm& comm, H5Writer& file, const std::filesystem::path& path) {
  file.values<int>("/method_version", {method_version});
  file.close();
  comm.agree([&] {
    if (!comm.root()) return;
    const Charge charge(Activity::io);
    std::ifstream in(path, std::ios::binary);
    const std::string text = seal_of(in, static_cast<Index>(file_size(path)));
    if (!in || !(std::ofstream(path, std::ios::binary | std::ios::app) << text << std::flush))
      throw InputError("cannot write the checksum of " + path.string());
  });
}

int check_stored_work(const Comm& comm, const std::filesystem::path& path) {
  int own = 0;
  comm.agree([&] { own = comm.root() ? method_of(path) : 0; });
  const auto method = static_cast<int>(comm.max(own));
  if (method > method_version) {
    throw InputError(fmt::format("{} has method version {}, and this release resumes up to {}",
                                 path.string(), method, method_version));
  }
  return method;
}

}  // namespace symnmf
