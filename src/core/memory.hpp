#pragma once

#include <filesystem>

namespace symnmf {

/// Bytes that the processes of this node can still take: the least of the kernel's estimate, every
/// enclosing cgroup's headroom and SLURM's grant. `root` holds proc/ and sys/.
double available_host_memory(const std::filesystem::path& root = "/");
/// This process's high-water mark of resident memory, in bytes.
double peak_resident_memory();
double resident_memory();

}  // namespace symnmf
