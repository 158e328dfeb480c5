#include "src/app/launch.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "src/tasks/call/build_info.hpp"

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

/// A deck that came through a pipe cannot be read again, so the other build gets a copy.
[[noreturn]] void hand_over(const std::filesystem::path& program, const CommandLine& line) {
  const Origin& origin = line.request->origin;
  std::vector<std::string> arguments = origin.arguments;
  if (!origin.deck.empty() && !std::filesystem::is_regular_file(origin.deck)) {
    const std::string copy = fmt::format("/dev/fd/{}", memfd_create("deck", 0));
    std::ofstream(copy) << line.deck_text;
    arguments.insert(arguments.end(), {"--config", copy});
  }
  replace_process(program, arguments);
}

/// Empty if the CUDA build loads and finds a GPU; else what it, or the loader, has to say.
std::string why_no_gpu(const std::filesystem::path& cuda_build) {
  setenv("SYMNMF_CUDA_BUILD", cuda_build.c_str(), 1);  // spares quoting the path for the shell
  FILE* answer = popen(fmt::format(R"("$SYMNMF_CUDA_BUILD" {} 2>&1)", gpu_probe_flag).c_str(), "r");
  if (answer == nullptr) return std::strerror(errno);
  std::string text(1000, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), answer));
  if (pclose(answer) == 0) return "";
  return "the CUDA build cannot run: " + text.substr(0, text.find('\n'));
}

}  // namespace

std::string select_build(const CommandLine& line) {
  const Resource resource = line.request->machine.resource;
  if (resource == Resource::cpu) {
    if (built_for_gpu()) hand_over(program_folder() / "symnmf", line);
    return "as asked";
  }
  if (built_for_gpu()) return resource == Resource::gpu ? "as asked" : "auto";
  const std::filesystem::path cuda_build = program_folder() / "symnmf-cuda";
  const std::string obstacle = std::filesystem::exists(cuda_build)
                                   ? why_no_gpu(cuda_build)
                                   : "this installation has no CUDA build";
  if (obstacle.empty()) hand_over(cuda_build, line);
  if (resource == Resource::gpu && line.command != "plan") {
    throw InputError(fmt::format(
        "a GPU was asked for, but {}; see docs/gpu.md, or use --resource cpu", obstacle));
  }
  return "auto: " + obstacle;
}

int answer_gpu_probe() {
  const std::string obstacle = obstacle_to_this_build();
  fmt::print("{}\n", obstacle);
  return obstacle.empty() ? 0 : 2;
}

void launch_report(const std::string& folder) {
  const char* chosen = std::getenv("SYMNMF_PYTHON");
  const char* found = access(build_info().python, X_OK) == 0 ? build_info().python : "python3";
  // The report is a package of its own, so that it needs neither pandas nor the extension module.
  constexpr const char* start =
      "import sys; sys.path[0] = sys.argv.pop(1); from report.program import main; "
      "sys.exit(main())";
  for (const char* place :
       {"../share/symnmf", "share/symnmf", ".."}) {  // installed, built, or in a wheel
    const std::filesystem::path parent = program_folder() / place;
    if (std::filesystem::exists(parent / "report" / "program.py"))
      replace_process(chosen != nullptr ? chosen : found, {"-B", "-c", start, parent, folder});
  }
  throw std::runtime_error("share/symnmf/report is missing from this installation");
}

}  // namespace symnmf::app
