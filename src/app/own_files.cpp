#include "src/app/own_files.hpp"

#include <fmt/core.h>

#include "symnmf/core/error.hpp"
#include "symnmf/io/array_file.hpp"
#include "symnmf/io/checkpoint.hpp"

namespace symnmf::app {
namespace {

namespace fs = std::filesystem;

/// --init is not among them: a start is an earlier result, which a better one may replace.
std::vector<fs::path> files_read(const Options& options) {
  std::vector<fs::path> files{options.deck, options.unknown_pairs};
  for (const std::string& text : {options.input, options.truth, factors_file(options).string()}) {
    if (text.empty() || text.starts_with("planted:")) continue;
    if (fs::is_directory(text)) {
      files.insert(files.end(), fs::directory_iterator(text), {});
    } else {
      files.push_back(Source(text).path);
    }
  }
  return files;
}

std::vector<fs::path> files_written(const Options& options) {
  const fs::path output = options.output;
  if (options.command == Command::matrix || options.command == Command::generate) return {output};
  std::vector<fs::path> files{output / "result.h5", output / "summary.json",
                              output / checkpoint_name};
  for (const char* table : output_tables) files.push_back(output / table);
  std::error_code absent;
  if (options.command == Command::monitor)
    files.insert(files.end(), fs::directory_iterator(output / "windows", absent), {});
  return files;
}

}  // namespace

fs::path factors_file(const Options& options) {
  const fs::path path = options.factors;
  return fs::is_directory(path) ? path / "result.h5" : path;
}

void refuse_to_replace_inputs(const Options& options) {
  if (options.output.empty()) return;
  const std::vector<fs::path> targets = files_written(options);
  for (const fs::path& source : files_read(options)) {
    for (const fs::path& target : targets) {
      std::error_code absent;
      if (!fs::equivalent(source, target, absent)) continue;
      throw InputError(fmt::format(
          "{} is the input, and would be replaced by the results; name another {} with -o",
          source.string(), target == options.output ? "file" : "folder"));
    }
  }
}

}  // namespace symnmf::app
