// What a file's first bytes, or else its name, say that it is.

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "src/core/call_scope.hpp"
#include "src/io/arrays/array_file.hpp"
#include "src/io/source/bytes.hpp"

namespace symnmf {
namespace {

struct ForeignFormat {
  std::string_view start;
  std::string_view endings;
  const char* name;
  const char* conversion;  ///< {0} is the file
};

constexpr std::array<ForeignFormat, 10> foreign_formats{
    {{"MATLAB 5.0", " .mat ", "a MATLAB file",
      "in MATLAB: load('{0}'); writematrix(NAME, 'table.csv')"},
     {"", " .rda .RData .rdata .Rdata ", "an R workspace",
      "in R: write.csv(as.data.frame(get(load('{0}'))), 'table.csv')"},
     {"", " .rds .RDS ", "an R file",
      "in R: write.csv(as.data.frame(readRDS('{0}')), 'table.csv')"},
     {"\x80\x04\x95", " .pkl .pickle ", "a Python pickle",
      "if you trust it: pandas.read_pickle('{0}').to_csv('table.csv')"},
     {"\x80\x05\x95", "", "a Python pickle",
      "if you trust it: pandas.read_pickle('{0}').to_csv('table.csv')"},
     {"\xD0\xCF\x11\xE0", " .ods .xlsb ", "a workbook other than .xlsx",
      "pandas.read_excel('{0}').to_csv('table.csv', index=False)"},
     {"<stata_dta>", " .dta ", "a Stata file",
      "pandas.read_stata('{0}').to_csv('table.csv', index=False)"},
     {"", " .sas7bdat ", "a SAS file", "pandas.read_sas('{0}').to_csv('table.csv', index=False)"},
     {"", " .npz ", "a NumPy archive",
      "unzip '{0}', or for a sparse matrix scipy.io.mmwrite('S.mtx', "
      "scipy.sparse.load_npz('{0}'))"},
     {"BZh9", " .bz2 .xz .zst .7z .tar .tgz ", "an archive other than gzip or zip", "unpack it"}}};

void refuse_foreign(const std::filesystem::path& path, std::string_view start) {
  const std::string ending = fmt::format(" {} ", path.extension().string());
  for (const ForeignFormat& format : foreign_formats) {
    if ((format.start.empty() || !start.starts_with(format.start)) &&
        format.endings.find(ending) == std::string::npos)
      continue;
    throw InputError(fmt::format("{} is {}, which symnmf does not read. To convert it, {}",
                                 path.string(), format.name,
                                 fmt::format(fmt::runtime(format.conversion), path.string())));
  }
}

/// The signature may follow a user block, as it does in a MATLAB 7.3 file.
bool has_hdf5_signature(std::ifstream& in) {
  std::string bytes(8, '\0');
  for (Index at = 0; in.seekg(at).read(bytes.data(), 8); at = std::max<Index>(2 * at, 512)) {
    if (bytes == "\x89HDF\r\n\x1A\n") return true;
  }
  return false;
}

/// The first bytes, once gzip is undone.
std::string text_start(const std::filesystem::path& path, std::string start) {
  if (!start.starts_with("\x1F\x8B")) return start;
  read_text(path, [&](std::string_view bytes) { return (start = bytes).empty(); });
  return start;
}

}  // namespace

const HostTable* lent_table(const std::string& name) {
  const CallScope* const call = current_call();
  return call != nullptr && call->tables != nullptr && call->tables->contains(name)
             ? &call->tables->at(name)
             : nullptr;
}

InputFile::InputFile(const std::string& text, std::string text_encoding)
    : lent(lent_table(text)), path(text), encoding(std::move(text_encoding)) {
  if (lent != nullptr) return;
  std::error_code ignored;
  for (std::size_t colon = text.find(':');
       colon != std::string::npos && !std::filesystem::exists(path, ignored);
       colon = text.find(':', colon + 1)) {
    if (!std::filesystem::is_regular_file(text.substr(0, colon), ignored)) continue;
    path = text.substr(0, colon);
    dataset = fmt::format("{}{}", text[colon + 1] == '/' ? "" : "/", text.substr(colon + 1));
  }
  for (const char* inside : {"matrix.mtx", "matrix.mtx.gz"}) {  // as 10x Genomics writes a folder
    if (std::filesystem::exists(path / inside, ignored)) path /= inside;
  }
  const std::string file = path.string();
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_regular_file(path, ignored)) {
    throw InputError(file + " is a folder or a pipe, not a file");
  }
  std::ifstream in(path, std::ios::binary);
  if (!in) throw InputError(fmt::format("cannot read {}: {}", file, std::strerror(errno)));
  std::string start(16, '\0');
  in.read(start.data(), std::ssize(start));
  const std::string extension = path.extension();
  if (extension == ".h5" || extension == ".hdf5" || has_hdf5_signature(in)) {
    format = Format::hdf5;
  } else if (start.starts_with("PAR1\x15") || extension == ".parquet") {
    format = Format::parquet;
  } else if (start.starts_with("ARROW1") || start.starts_with({"FEA1\0", 5}) ||
             extension == ".feather") {
    format = Format::feather;
  } else if (start.starts_with("\x93NUMPY")) {
    format = Format::npy;
  } else if (extension == ".spz" || (start.starts_with("SPRZ") && start[5] == '\0')) {
    format = Format::spz;
  } else if (text_start(path, start).starts_with("%%MatrixMarket") ||
             dataset.find(".mtx") != std::string::npos) {
    format = Format::matrix_market;
  } else if (extension == ".dat") {
    format = Format::dat;
  } else {
    refuse_foreign(path, start);
  }
  if (!dataset.empty() && format != Format::hdf5 && !start.starts_with("PK\x03\x04"))
    throw InputError(file + " is not HDF5, so it has no dataset " + dataset);
}

}  // namespace symnmf
