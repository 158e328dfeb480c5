#include "src/io/source/bytes.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <zlib.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "src/core/call_scope.hpp"
#include "src/io/source/workbook.hpp"

namespace symnmf {
namespace {

class Decoder {
 public:
  Decoder(const std::string& encoding, std::string file)
      : state_(iconv_open("UTF-8", encoding.c_str())),
        about_(std::move(file) + " is not " + encoding + " text") {
    if (reinterpret_cast<std::intptr_t>(state_) == -1)
      throw InputError(
          fmt::format("--encoding {} is unknown; `iconv -l` lists the names", encoding));
  }
  ~Decoder() { iconv_close(state_); }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  /// A character that is cut off waits for the next bytes.
  std::string operator()(std::string_view bytes) {
    waiting_ += bytes;
    std::string text(4 * waiting_.size(), '\0');
    char* from = waiting_.data();
    char* to = text.data();
    std::size_t left = waiting_.size();
    std::size_t room = text.size();
    if (iconv(state_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) && errno != EINVAL)
      throw InputError(about_);
    waiting_.erase(0, waiting_.size() - left);
    text.resize(text.size() - room);
    return text;
  }
  bool at_a_boundary() const { return waiting_.empty(); }

 private:
  iconv_t state_;
  std::string about_;
  std::string waiting_;
};

/// zlib passes a file that is not gzip through as it is. `take` also hears the bytes read so far.
void read_gzip(const std::filesystem::path& path,
               const std::function<bool(std::string_view, double)>& take) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file)
    throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  std::error_code only_a_limit;
  const auto size = static_cast<double>(std::filesystem::file_size(path, only_a_limit));
  std::string buffer(1 << 15, '\0');
  double unpacked = 0;
  for (int count = 0; (count = gzread(file.get(), buffer.data(), buffer.size())) > 0;) {
    const auto consumed = static_cast<double>(gzoffset(file.get()));
    require_modest(unpacked += count, consumed, size, path);
    heed_stop();
    if (!take({buffer.data(), static_cast<std::size_t>(count)}, consumed)) return;
  }
  int code = Z_OK;
  const char* cause = gzerror(file.get(), &code);
  if (code != Z_OK) throw InputError(fmt::format("cannot read {}; it may be truncated", cause));
}

}  // namespace

void require_modest(double unpacked, double consumed, double size, const std::string& file) {
  if (unpacked <= 4e6 + 250 * size && unpacked <= 64e6 + 100 * consumed) return;
  throw InputError(file +
                   " unpacks past the limit of 250 times its size, or 100 times beyond 64 MB; if "
                   "it is sound, unpack it first");
}

void read_text(const TableSource& source, const TakeBytes& take) {
  TakeBytes decoded = take;
  if (!source.encoding.empty()) {
    decoded = [&, decode = std::make_shared<Decoder>(source.encoding, source.name())](
                  std::string_view bytes) { return take((*decode)(bytes)); };
  }
  if (!is_zip(source.path))
    return read_gzip(source.path, [&](std::string_view bytes, double) { return decoded(bytes); });
  Zip zip(source.path);
  source.place_in_archive[0] == 0 && is_workbook(zip) ? read_sheet(zip, source.member, take)
                                                      : zip.read(zip.table_of(source), decoded);
}

double text_size(const TableSource& source) {
  const auto size = static_cast<double>(std::filesystem::file_size(source.path));
  if (is_zip(source.path)) {
    Zip zip(source.path);
    return source.place_in_archive[0] == 0 && is_workbook(zip) ? 1.5 * size
                                                               : zip.table_of(source).size;
  }
  double unpacked = 0;
  double ratio = 1;
  read_gzip(source.path, [&](std::string_view bytes, double consumed) {
    unpacked += static_cast<double>(bytes.size());
    ratio = unpacked / std::max(consumed, 1.0);
    return ratio > 20 || (ratio > 1 && unpacked < 1e6);
  });
  return ratio * size;
}

bool is_utf8(std::string_view text) {
  try {
    Decoder decode("UTF-8", "");
    decode(text);
    return decode.at_a_boundary();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace symnmf
