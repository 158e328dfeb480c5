// Any bytes, as a table or a .npy file, must give a result or an InputError.

#include <unistd.h>

#include <fstream>

#include "symnmf/comm/session.hpp"
#include "symnmf/core/error.hpp"
#include "symnmf/core/log.hpp"
#include "symnmf/io/panel.hpp"
#include "symnmf/io/sparse_file.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace symnmf;
  static const Comm* const comm = [] {
    MPI_Init(nullptr, nullptr);
    return new Comm(MPI_COMM_SELF);
  }();
  static const std::string path = "input-" + std::to_string(getpid());
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes), static_cast<std::streamsize>(size));
  const Hush hush;
  const auto attempt = [](const auto& read) {
    try {
      read();
    } catch (const InputError&) {
    }
  };
  attempt([&] {
    const auto panel = open_panel(*comm, path, {.layout = static_cast<Layout>(size % 4)});
    Small values(panel->instruments, panel->observations);
    panel->read({0, values.rows}, values.view());
    if (panel->calendar.dated) iso_dates(panel->calendar.stamps);
  });
  attempt([&] {
    const auto matrix = open_matrix(*comm, Source(path), {});
    Small values(matrix->rows, matrix->cols);
    matrix->read({0, values.rows}, {0, values.cols}, values.view());
  });
  attempt([&] {
    if (is_sparse(Source(path))) read_sparse(*comm, Source(path));
  });
  return 0;
}
