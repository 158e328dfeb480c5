#include "src/io/table/grid.hpp"

namespace symnmf {

std::unique_ptr<Grid> arrow_grid(const std::filesystem::path& path) {
  throw InputError(path.string() +
                   " is Parquet or Feather, and this symnmf was built without Apache Arrow. "
                   "Rebuild with it (see docs/install.md), or save the table as CSV or HDF5");
}

}  // namespace symnmf
