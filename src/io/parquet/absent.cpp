#include "src/io/table/table_panel.hpp"
#include "symnmf/core/error.hpp"

namespace symnmf {

std::unique_ptr<Panel> read_parquet_panel(const Comm&, const std::filesystem::path& path,
                                          const ReadOptions&) {
  throw InputError(path.string() +
                   " is Parquet, and this symnmf was built without Apache Arrow. "
                   "Rebuild with it (see docs/install.md), or save the table as CSV or HDF5");
}

}  // namespace symnmf
