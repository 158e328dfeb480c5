#include "src/core/memory.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>

namespace symnmf {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

/// The number after `key` at the start of a line.
double read_number(const std::filesystem::path& file, const std::string& key, double absent) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with(key)) continue;
    char* end = nullptr;
    const double value = std::strtod(line.c_str() + key.size(), &end);
    return end == line.c_str() + key.size() ? absent : value;
  }
  return absent;
}

double environment_number(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtod(text, nullptr);
}

/// Cached file pages count as use, but the kernel gives them back.
double cgroup_headroom(const std::filesystem::path& folder, bool version2) {
  const double limit =
      read_number(folder / (version2 ? "memory.max" : "memory.limit_in_bytes"), "", unlimited);
  if (limit > 1e18) return unlimited;  // and the statistics are slow to read
  const double used =
      read_number(folder / (version2 ? "memory.current" : "memory.usage_in_bytes"), "", 0);
  const std::string prefix = version2 ? "" : "total_";
  const double cached = read_number(folder / "memory.stat", prefix + "inactive_file ", 0) +
                        read_number(folder / "memory.stat", prefix + "active_file ", 0);
  return limit - std::max(0.0, used - cached);
}

}  // namespace

double available_host_memory(const std::filesystem::path& root) {
  double bytes = 1024 * read_number(root / "proc/meminfo", "MemAvailable:", unlimited);
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool version2 = line.starts_with("0::");
    if (!version2 && line.find(":memory:") == std::string::npos) continue;
    std::filesystem::path folder = root / (version2 ? "sys/fs/cgroup" : "sys/fs/cgroup/memory");
    bytes = std::min(bytes, cgroup_headroom(folder, version2));
    for (const auto& part : std::filesystem::path(line.substr(line.find('/') + 1))) {
      folder /= part;
      bytes = std::min(bytes, cgroup_headroom(folder, version2));
    }
  }
  const double per_cpu =
      environment_number("SLURM_MEM_PER_CPU") * environment_number("SLURM_CPUS_ON_NODE");
  for (const double mebibytes : {environment_number("SLURM_MEM_PER_NODE"), per_cpu}) {
    if (mebibytes > 0) bytes = std::min(bytes, mebibytes * (1 << 20));
  }
  return std::max(bytes, 0.0);
}

double peak_resident_memory() { return 1024 * read_number("/proc/self/status", "VmHWM:", 0); }
double resident_memory() { return 1024 * read_number("/proc/self/status", "VmRSS:", 0); }

}  // namespace symnmf
