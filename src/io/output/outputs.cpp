#include "src/io/output/outputs.hpp"

#include <csv.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

#include "src/comm/shared_file.hpp"
#include "src/core/timer.hpp"

namespace symnmf {
namespace {

constexpr const char* marker_name = "writing";

/// A spreadsheet may trim the spaces before a formula.
bool starts_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("' \n"), text.size()));
  return text.find_first_of("=+-@\t\r") == 0;
}

/// A rename can reach the disk before the data that it names.
void flush_to_disk(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY);
  const int failure = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  if (failure == 0 || failure == EINVAL) return;
  throw InputError(fmt::format("cannot write {}: {}", path.string(), std::strerror(failure)));
}

/// Whether a temporary file, .NAME.TAG.partial, was left by a set that no longer exists. A set
/// holds a lock on its marker for as long as it lives. Without locks, a marker is taken to be
/// alive.
bool is_abandoned(const std::filesystem::path& file) {
  const std::string tag = file.stem().extension();
  if (file.extension() != ".partial" || !file.filename().string().starts_with('.') ||
      tag.size() < 2 || tag.find_first_not_of("0123456789", 1) != std::string::npos)
    return false;
  const auto marker = file.parent_path() / fmt::format(".{}{}.partial", marker_name, tag);
  const int descriptor = open(marker.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return errno == ENOENT;
  const bool is_free = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
  if (is_free) unlink(marker.c_str());
  close(descriptor);
  return is_free;
}

}  // namespace

OutputSet::OutputSet(const Comm& comm, std::filesystem::path folder)
    : comm_(comm),
      folder_(folder.empty() ? "." : std::move(folder)),
      tag_(comm.broadcast(std::to_string(std::random_device()()))) {
  comm.agree([&] {
    if (!comm.root()) return;
    std::error_code failure;
    made_folder_ = std::filesystem::create_directories(folder_, failure);
    if (!failure)
      marker_ = open(temporary(marker_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (!failure && marker_ < 0) failure.assign(errno, std::generic_category());
    if (failure) {
      throw InputError(
          fmt::format("cannot write to the folder {}: {}", folder_.string(), failure.message()));
    }
    flock(marker_, LOCK_EX);
    for (const auto& entry : std::filesystem::directory_iterator(folder_, failure)) {
      if (is_abandoned(entry.path())) leftovers_.push_back(entry.path());
    }
  });
}

OutputSet::~OutputSet() {
  std::error_code ignored;
  for (const auto* names : {&staged_, &scratch_}) {
    for (const std::string& name : *names) std::filesystem::remove(temporary(name), ignored);
  }
  if (marker_ >= 0) {
    std::filesystem::remove(temporary(marker_name), ignored);
    close(marker_);
  }
  if (made_folder_) rmdir(folder_.c_str());  // only if it is still empty
}

std::filesystem::path OutputSet::temporary(const std::string& name) const {
  return folder_ / fmt::format(".{}.{}.partial", name, tag_);
}

std::filesystem::path OutputSet::stage(const std::string& name) {
  comm_.agree([&] {
    if (std::filesystem::is_directory(folder_ / name)) refuse_to_write(name, "it is a folder");
  });
  remove_leftovers(name);
  return temporary(staged_.emplace_back(name));
}

void OutputSet::remove_leftovers(const std::string& name) const {
  std::error_code ignored;
  for (const std::filesystem::path& path : leftovers_) {
    if (name.empty() || path.stem().stem() == "." + name) std::filesystem::remove(path, ignored);
  }
}

std::filesystem::path OutputSet::scratch(const std::string& name) {
  remove_leftovers(name);
  return temporary(scratch_.emplace_back(name));
}

Index OutputSet::start_file(const std::string& name,
                            const std::function<void(std::ostream&)>& write) {
  std::ofstream out(temporary(name), std::ios::trunc);
  write(out);
  const Index length = out.tellp();
  out.close();
  if (!out) refuse_to_write(name, std::strerror(errno));
  return length;
}

void OutputSet::refuse_to_write(const std::string& name, const std::string& cause) const {
  throw InputError(fmt::format("cannot write {}: {}", (folder_ / name).string(), cause));
}

void OutputSet::text(const std::string& name, const std::function<void(std::ostream&)>& write) {
  const Charge charge(Activity::io);
  stage(name);
  comm_.agree([&] {
    if (comm_.root()) start_file(name, write);
  });
}

// Rank 0 needs no offset, so it writes as it formats. The others format into memory meanwhile.
void OutputSet::text_by_rank(const std::string& name,
                             const std::function<void(std::ostream&)>& write) {
  if (comm_.size() == 1) return text(name, write);
  const Charge charge(Activity::io);
  const std::filesystem::path path = stage(name);
  std::ostringstream own;
  own.exceptions(std::ios::badbit);
  Index length = 0;
  comm_.agree([&] {
    if (!comm_.root()) write(own);
    length = comm_.root() ? start_file(name, write) : std::ssize(own.view());
  });
  const std::string fault = write_side_by_side(comm_, path, comm_.sum_before(length), own.view());
  comm_.agree([&] {
    if (!fault.empty()) refuse_to_write(name, fault);
  });
}

void OutputSet::flush() {
  const Charge charge(Activity::io);
  // Each node has a cache of its own. One that did not write a file may not see it yet.
  comm_.agree([&] {
    for (; flushed_ < staged_.size(); ++flushed_) {
      const std::filesystem::path path = temporary(staged_[flushed_]);
      if (comm_.root() || std::filesystem::exists(path)) flush_to_disk(path);
    }
  });
}

void OutputSet::commit(const std::vector<std::string>& outdated) {
  flush();
  const Charge charge(Activity::io);
  comm_.agree([&] {
    if (!comm_.root()) return;
    for (const std::string& name : outdated) {
      if (std::find(staged_.begin(), staged_.end(), name) == staged_.end()) {
        std::filesystem::remove(folder_ / name);
      }
    }
    for (const std::string& name : staged_)
      std::filesystem::rename(temporary(name), folder_ / name);
    flush_to_disk(folder_);
  });
  staged_.clear();
  flushed_ = 0;
}

std::filesystem::path free_subfolder(const std::filesystem::path& folder, const std::string& name) {
  std::filesystem::path path = folder / name;
  for (int number = 2; exists(symlink_status(path)); ++number)
    path = folder / fmt::format("{}-{}", name, number);
  return path;
}

std::string csv_cell(std::string text) {
  if (starts_like_formula(text)) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"\t\r\n") == std::string::npos) return text;
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  return quoted;
}

std::string from_csv_cell(std::string_view cell) {
  return std::string(cell.substr(cell.starts_with('\'') && starts_like_formula(cell) ? 1 : 0));
}

}  // namespace symnmf
