#include "src/io/output/checkpoint.hpp"

#include <fmt/core.h>

#include <cmath>

#include "src/core/log.hpp"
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
  outputs.commit();
  since_saved = {};
  if (!stopping) return;
  throw Interrupted(
      fmt::format("stopped by a signal; the solve is saved in {}. Run the same command with "
                  "--resume to continue",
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
  if (outdated && !resumes_earlier_method) {
    note(
        fmt::format("{} was made by an earlier method, under which this input has another matrix, "
                    "so the solve starts from the beginning",
                    path.string()));
    return false;
  }
  comm.agree([&] {
    const H5Reader file(path);
    const std::string saved = file.open("/options").strings().at(0);
    if (saved != options)
      throw InputError(fmt::format("cannot resume {}: it was made with the options {}, not {}",
                                   path.string(), saved, options));
    if (std::abs(file.open("/fingerprint").values<double>().at(0) - fingerprint) >
        1e-5 * std::abs(fingerprint)) {
      throw InputError(fmt::format("cannot resume {}: it was made from other data", path.string()));
    }
    Restorer restorer(file, rows);
    expose(restorer);
  });
  note("resuming from " + path.string());
  return true;
}

}  // namespace symnmf
