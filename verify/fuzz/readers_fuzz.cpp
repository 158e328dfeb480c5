// Any bytes, as any file that we parse, must give a result or an InputError.

#include <minizip/zip.h>
#include <unistd.h>
#include <zlib.h>

#include <cstring>
#include <fstream>

#include "src/core/log.hpp"
#include "src/io/arrays/masks.hpp"
#include "src/io/arrays/totals.hpp"
#include "src/io/lists/holdings.hpp"
#include "src/io/lists/lists.hpp"
#include "src/io/panel.hpp"
#include "src/io/sparse/sparse_file.hpp"

namespace {

/// A mutated archive would fail its checksum, so XML is packed as every part of a sound workbook.
void write_workbook(const std::string& path, std::string_view xml) {
  const std::array<std::pair<const char*, std::string_view>, 5> parts{
      {{"xl/workbook.xml", R"(<sheet name="a" id="1"/>)"},
       {"xl/_rels/workbook.xml.rels", R"(<link Id="1" Target="sheet.xml"/>)"},
       {"xl/styles.xml",
        xml.size() % 2 == 0 ? xml : R"(<cellXfs><xf/><xf numFmtId="14"/></cellXfs>)"},
       {"xl/sharedStrings.xml", xml.size() % 3 == 0 ? xml : "<si><t>Date</t></si>"},
       {"xl/sheet.xml", xml}}};
  zipFile archive = zipOpen(path.c_str(), APPEND_STATUS_CREATE);
  for (const auto& [name, text] : parts) {
    zipOpenNewFileInZip(archive, name, nullptr, nullptr, 0, nullptr, 0, nullptr, 0, 0);
    zipWriteInFileInZip(archive, text.data(), text.size());
  }
  zipClose(archive, nullptr);
}

/// A mutated .spz file would fail its checksum too, so that is written afresh.
void reseal(std::string& file) {
  constexpr std::size_t footer = 16;
  if (!file.starts_with("SPRZ") || file.size() < 2 * footer) return;
  const auto crc = static_cast<std::uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(file.data()), file.size() - footer));
  std::memcpy(&file[file.size() - 12], &crc, sizeof crc);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace symnmf;
  static const Comm* const comm = new Comm;
  static const std::string path = "input-" + std::to_string(getpid());
  std::string file(reinterpret_cast<const char*>(bytes), size);
  static const bool only_spz = std::getenv("ONLY_SPZ") != nullptr;
  if (only_spz && !file.starts_with("SPRZ")) return 0;
  reseal(file);
  std::ofstream(path, std::ios::binary) << file;
  if (size > 0 && bytes[0] == '<') write_workbook(path, file);
  const Hush hush;
  const auto attempt = [](const auto& read) {
    try {
      read();
    } catch (const InputError&) {
    }
  };
  attempt([&] {
    const auto panel = open_panel(*comm, path,
                                  {.layout = static_cast<Layout>(size % 4),
                                   .where = size % 13 == 0 ? "ticker=AKX" : "",
                                   .encoding = size % 11 == 0 ? "gbk" : ""});
    panel->take_names(*comm, path);
    if (panel->labels.size > 0) panel->own_groups(*comm);
    Small values(panel->instruments, panel->observations);
    panel->read({0, values.rows}, values.view());
    if (panel->calendar.dated) iso_dates(panel->calendar.stamps);
  });
  attempt([&] {
    const auto matrix = open_matrix(*comm, InputFile(path), Decimal::automatic);
    Small values(matrix->rows, matrix->cols);
    matrix->read({0, values.rows}, {0, values.cols}, values.view());
  });
  attempt([&] {
    if (is_sparse(InputFile(path))) read_sparse(*comm, InputFile(path));
  });
  attempt([&] {
    const MatrixRows matrix = open_rows(*comm, path, {}, true, "the matrix", {".", size % 2 == 0});
    matrix.source.read(Range{0, 100}.within(matrix.source.rows.mine()));
    refuse_totals(*comm, matrix);
  });
  attempt([&] { read_group_names(InputFile(path), {"A", "B", "1"}, 3); });
  attempt([&] { read_holdings(InputFile(path), Decimal::automatic); });
  attempt([&] { listed_pairs(path, {{comm->partition(2), 2}, {"A", "B"}}); });
  return 0;
}
