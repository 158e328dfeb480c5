#include "src/app/launch.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "src/app/build_info.hpp"
#include "symnmf/core/error.hpp"

namespace symnmf::app {
namespace {

std::filesystem::path program_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

[[noreturn]] void replace_process(std::string program, std::vector<std::string> arguments) {
  std::vector<char*> pointers{program.data()};
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execvp(program.c_str(), pointers.data());
  throw std::runtime_error(fmt::format("cannot start {}: {}", program, std::strerror(errno)));
}

/// Empty if the driver reports a GPU.
std::string why_no_gpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return "no NVIDIA driver is installed";
  const auto initialise = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int devices = 0;
  int status = initialise != nullptr && count_devices != nullptr ? initialise(0) : -1;
  if (status == 0) status = count_devices(&devices);
  return status == 0 && devices > 0
             ? ""
             : fmt::format("the NVIDIA driver finds no GPU (status {})", status);
}

}  // namespace

std::string select_build(const Options& options) {
  if (options.resource == Resource::cpu) {
    if (on_gpu()) replace_process(program_folder() / "symnmf", options.arguments);
    return "as asked";
  }
  if (on_gpu()) return options.resource == Resource::gpu ? "as asked" : "auto";
  const std::filesystem::path cuda_build = program_folder() / "symnmf-cuda";
  const std::string obstacle =
      std::filesystem::exists(cuda_build) ? why_no_gpu() : "this installation has no CUDA build";
  if (obstacle.empty()) replace_process(cuda_build, options.arguments);
  if (options.resource == Resource::gpu && options.command != Command::plan) {
    throw InputError(fmt::format(
        "a GPU was asked for, but {}; see docs/gpu.md, or use --resource cpu", obstacle));
  }
  return "auto: " + obstacle;
}

void launch_report(const Options& options) {
  const char* chosen = std::getenv("SYMNMF_PYTHON");
  const char* found = access(build_info().python, X_OK) == 0 ? build_info().python : "python3";
  for (const char* place :
       {"../share/symnmf", "share/symnmf"}) {  // installed, or in the build folder
    const std::filesystem::path package = program_folder() / place / "report";
    if (std::filesystem::exists(package))
      replace_process(chosen != nullptr ? chosen : found, {"-B", package, options.input});
  }
  throw std::runtime_error("share/symnmf/report is missing from this installation");
}

}  // namespace symnmf::app
