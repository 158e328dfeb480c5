#include "src/io/source/bytes.hpp"

#include <fmt/core.h>
#include <iconv.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utf8proc.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

#include "src/core/call_scope.hpp"
#include "src/core/phrase.hpp"
#include "src/io/source/folder.hpp"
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
          phrase("<--encoding '{}'> is unknown; `iconv -l` lists the names", encoding));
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

 private:
  iconv_t state_;
  std::string about_;
  std::string waiting_;
};

/// zlib passes a file that is not gzip through as it is. `take` also hears the bytes read so far.
void read_gzip(const std::filesystem::path& path, const std::string& name,
               const std::function<bool(std::string_view, double)>& take) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw InputError(fmt::format("cannot read {}: {}", name, std::strerror(errno)));
  std::error_code only_a_limit;
  const auto size = static_cast<double>(std::filesystem::file_size(path, only_a_limit));
  std::string buffer(1 << 15, '\0');
  double unpacked = 0;
  for (int count = 0; (count = gzread(file.get(), buffer.data(), buffer.size())) > 0;) {
    const auto consumed = static_cast<double>(gzoffset(file.get()));
    require_modest(unpacked += count, consumed, size, name);
    heed_stop();
    if (!take({buffer.data(), static_cast<std::size_t>(count)}, consumed)) return;
  }
  int code = Z_OK;
  gzerror(file.get(), &code);
  if (code != Z_OK) throw InputError("cannot read " + name + "; it is damaged or truncated");
}

TakeBytes decoding(const TableSource& source, const TakeBytes& take) {
  if (source.encoding.empty()) return take;
  return [take, decode = std::make_shared<Decoder>(source.encoding, source.name())](
             std::string_view bytes) { return take((*decode)(bytes)); };
}

/// A member that is gzip or a workbook in its turn, by way of a file in memory.
HeldTable unpack_twice(Zip& zip, const Zip::Member& member, const TableSource& source) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fdopen(memfd_create("member", MFD_CLOEXEC), "w"),
                                                   fclose);
  zip.read(member, [&](std::string_view bytes) {
    if (!file || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1 ||
        std::fflush(file.get()) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot unpack " + source.name());
    return true;
  });
  if (member.size == 0) return {};
  const std::string path = fmt::format("/proc/self/fd/{}", fileno(file.get()));
  if (is_zip(path)) {
    Zip book(path, source.name(), zip.size);
    return read_sheet(book, "", source.lists_names);
  }
  HeldTable table;
  const TakeBytes append = decoding(source, [&](std::string_view bytes) {
    require_modest(static_cast<double>(table.text.append(bytes).size()), zip.size, zip.size,
                   source.name());
    return true;
  });
  read_gzip(path, source.name(), [&](std::string_view bytes, double) { return append(bytes); });
  return table;
}

/// Holds the source's table if it must be converted, and otherwise gives its member.
std::optional<Zip::Member> hold_or_find(Zip& zip, const TableSource& source) {
  if (source.place_in_archive[0] == 0 && is_workbook(zip)) {
    source.held = std::make_shared<HeldTable>(read_sheet(zip, source.member, source.lists_names));
    return {};
  }
  const Zip::Member member = zip.table_of(source);
  if (!is_packed(member.name)) return member;
  source.held = std::make_shared<HeldTable>(unpack_twice(zip, member, source));
  return {};
}

}  // namespace

void require_modest(double unpacked, double consumed, double size, const std::string& file) {
  if (unpacked <= 4e6 + 250 * size && unpacked <= 64e6 + 100 * consumed) return;
  throw InputError(file +
                   " unpacks past the limit of 250 times its size, or 100 times beyond 64 MB; if "
                   "it is sound, unpack it first");
}

void read_text(const TableSource& source, const TakeBytes& take) {
  if (!source.held) {
    const TakeBytes decoded = decoding(source, take);
    if (!is_zip(source.path))
      return read_gzip(source.path, source.name(),
                       [&](std::string_view bytes, double) { return decoded(bytes); });
    Zip zip(source.path);
    if (const auto member = hold_or_find(zip, source)) return zip.read(*member, decoded);
  }
  const std::string_view text = source.held->text;
  for (std::size_t at = 0; at < text.size() && take(text.substr(at, 1 << 15)); at += 1 << 15)
    heed_stop();
}

double text_size(const TableSource& source) {
  if (!source.held && is_zip(source.path)) {
    Zip zip(source.path);
    if (const auto member = hold_or_find(zip, source)) return member->size;
  }
  if (source.held) return static_cast<double>(source.held->text.size());
  const auto size = static_cast<double>(std::filesystem::file_size(source.path));
  double unpacked = 0;
  double ratio = 1;
  read_gzip(source.path, source.name(), [&](std::string_view bytes, double consumed) {
    unpacked += static_cast<double>(bytes.size());
    ratio = unpacked / std::max(consumed, 1.0);
    return ratio > 20 || (ratio > 1 && unpacked < 1e6);
  });
  return ratio * size;
}

std::string to_utf8(std::string_view bytes, const std::string& encoding) {
  return Decoder(encoding, "a name")(bytes);
}

bool is_utf8(std::string_view text) {
  return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                            std::ssize(text), nullptr, 0, {}) >= 0;
}

std::string normal_form(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 128; })) return text;
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> composed(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return composed ? reinterpret_cast<const char*>(composed.get()) : text;
}

}  // namespace symnmf
