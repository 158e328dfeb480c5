#pragma once

#include "src/io/hdf5/hdf5.hpp"
#include "src/risk/held_model.hpp"
#include "src/tasks/call/call.hpp"

namespace symnmf {

/// The result of `risk`, of any release, in a folder or in memory. A rank reads the rows of only
/// those of its instruments that are held. Nothing here communicates.
class StoredModel {
 public:
  explicit StoredModel(const PortfolioTask& task);

  std::vector<std::string> texts(const std::string& dataset) const;
  /// Some rows, in rising order, or nothing if there is no such dataset.
  template <class T>
  std::vector<T> rows_of(const std::string& dataset, const std::vector<Index>& rows) const;
  /// The return type and the horizon of the model's returns.
  ReadOptions how_read() const;
  HeldModel held_part(const std::vector<Index>& instruments) const;

  Json summary;

 private:
  /// Rows and columns, or zeros if there is no such dataset.
  std::array<Index, 2> shape_of(const std::string& dataset) const;
  Small whole(const std::string& dataset) const;

  const Result* result_ = nullptr;
  std::optional<H5Reader> file_;
};

/// The HDF5 file of a model that is given by its path.
std::string model_file(const PortfolioTask& task);

}  // namespace symnmf
