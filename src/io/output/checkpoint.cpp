#include "src/io/output/checkpoint.hpp"

#include <fmt/core.h>

#include <cmath>
#include <regex>

#include "src/core/log.hpp"
#include "src/core/phrase.hpp"
#include "src/io/hdf5/hdf5.hpp"
#include "src/io/output/outputs.hpp"

namespace symnmf {
namespace {

struct Sizer : Archive {
  double bytes_a_row = 0;
  void tall(const std::string&, Array<float>& local) override {
    bytes_a_row += 4 * static_cast<double>(local.cols);
  }
  void numbers(const std::string&, std::vector<double>&) override {}
};

struct Saver : Archive {
  Saver(H5Writer& target, Partition partition) : file(target), rows(partition) {}
  void tall(const std::string& name, Array<float>& local) override {
    if (local.cols > 0) file.shards(name, rows, local);
  }
  void numbers(const std::string& name, std::vector<double>& values) override {
    file.values(name, values);
  }

  H5Writer& file;
  Partition rows;
};

struct Restorer : Archive {
  Restorer(const H5Reader& source, Partition partition) : file(source), rows(partition) {}
  void tall(const std::string& name, Array<float>& local) override {
    local = file.has(name) ? file.shard(name, rows) : Array<float>();
  }
  void numbers(const std::string& name, std::vector<double>& values) override {
    values = file.has(name) ? file.open(name).values<double>() : std::vector<double>();
  }

  const H5Reader& file;
  Partition rows;
};

/// Version 0.1.0 recorded the penalties of `nmf` incompletely, so in its checkpoints, which have no
/// /fell, only the other options can be compared.
bool has_options(const H5Reader& file, const std::string& saved, const std::string& options) {
  if (!saved.starts_with("[nmf") || file.has("/fell")) return saved == options;
  static const std::regex penalty(
      R"( --(l1|l2|l21|angular|graph|graph-weight|upper-bound)=[^ \]]*)");
  return std::regex_replace(saved, penalty, "") == std::regex_replace(options, penalty, "");
}

}  // namespace

void Checkpoint::save_if_asked(const std::function<void(Archive&)>& expose) const {
  if (!stop_requested) return;
  const auto reasons =
      comm.sum({stop_requested() ? 1.0 : 0.0, since_saved.seconds() >= interval ? 1.0 : 0.0});
  const bool stopping = reasons[0] > 0;
  if (!stopping && reasons[1] == 0) return;
  Sizer sizer;
  expose(sizer);
  OutputSet outputs(comm, folder);
  const std::filesystem::path staged = outputs.stage(checkpoint_name);
  H5Writer file(comm, staged, sizer.bytes_a_row * static_cast<double>(rows.n));
  file.strings("/options", {options});
  file.values<double>("/fingerprint", {fingerprint});
  Saver saver(file, rows);
  expose(saver);
  seal(comm, file, staged);
  comm.agree([&] {
    if (holds_this_solve || !comm.root() || !exists(folder / checkpoint_name)) return;
    const std::filesystem::path subfolder = free_subfolder(folder, "stopped");
    create_directory(subfolder);
    rename(folder / checkpoint_name, subfolder / checkpoint_name);
    note("the checkpoint of an earlier solve is now in " + subfolder.string());
  });
  outputs.commit();
  holds_this_solve = true;
  since_saved = {};
  if (!stopping) return;
  throw Interrupted(
      phrase("stopped by a signal; the solve is saved in {}. Run the same command with <--resume> "
             "to continue",
             (folder / checkpoint_name).string()));
}

bool Checkpoint::restore(const std::function<void(Archive&)>& expose) const {
  const std::filesystem::path path = folder / checkpoint_name;
  if (!resume) return false;
  if (!comm.any(comm.root() && std::filesystem::exists(path))) {
    note(fmt::format("{} has no checkpoint, so the solve starts from the beginning",
                     folder.string()));
    return false;
  }
  const bool outdated = check_stored_work(comm, path) < method_version;
  bool same_matrix = false;
  comm.agree([&] {
    const H5Reader file(path);
    const std::string saved = file.open("/options").strings().at(0);
    if (!has_options(file, saved, options))
      throw InputError(
          fmt::format("cannot resume {}: it was made with the options {}, not {}; those that are "
                      "not listed have their defaults",
                      path.string(), spell_stored_options(saved), spell_stored_options(options)));
    same_matrix = std::abs(file.open("/fingerprint").values<double>().at(0) - fingerprint) <=
                  1e-5 * std::abs(fingerprint);
    if (!same_matrix && !outdated)
      throw InputError(fmt::format("cannot resume {}: it was made from other data", path.string()));
    Restorer restorer(file, rows);
    if (same_matrix) expose(restorer);
  });
  note(same_matrix ? "resuming from " + path.string()
                   : path.string() +
                         " holds an earlier release's solve of another matrix, so it is kept, and "
                         "this solve starts from the beginning");
  return holds_this_solve = same_matrix;
}

}  // namespace symnmf
