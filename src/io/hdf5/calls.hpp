#pragma once

// What the HDF5 reader and writer share.

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <string>

#include "src/core/timer.hpp"
#include "src/io/hdf5/hdf5.hpp"

namespace symnmf::h5 {

template <class T>
hid_t native_type() {
  if constexpr (std::is_same_v<T, float>) return H5T_NATIVE_FLOAT;
  if constexpr (std::is_same_v<T, double>) return H5T_NATIVE_DOUBLE;
  if constexpr (std::is_same_v<T, int>) return H5T_NATIVE_INT;
  return H5T_NATIVE_INT64;
}

/// File access without locks, which Lustre and NFS may lack. Also stops HDF5 printing its errors.
inline H5Handle file_access() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5Handle access(H5Pcreate(H5P_FILE_ACCESS), H5Pclose);
  H5Pset_file_locking(access, false, true);
  return access;
}

/// The innermost cause of the call that just failed.
inline std::string cause() {
  std::string text;
  const auto take_first = [](unsigned depth, const H5E_error2_t* error, void* to) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(to) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &text);
  std::replace(text.begin(), text.end(), '\n', ' ');
  return text;
}

/// Calls move(memory space, file space, first value) on pieces of a host block whose corner lies at
/// (row, col) of the dataset. MPI-IO fails on 2 GiB, so a piece is at most half that.
template <class T, class Move>
void in_pieces(hid_t dataset, Index row, Index col, View<T> host, const Move& move) {
  if (host.size() == 0) return;
  const Charge charge(Activity::io);
  const H5Handle file_space(H5Dget_space(dataset), H5Sclose);
  const auto pair = [](Index a, Index b) {
    return std::array{static_cast<hsize_t>(a), static_cast<hsize_t>(b)};
  };
  const Index step = std::max<Index>(1, (1 << 30) / (host.stride * Index{sizeof(T)}));
  for_pieces({0, host.rows}, step, [&](Range piece) {
    const auto count = pair(piece.size(), host.cols);
    const H5Handle memory(H5Screate_simple(2, pair(piece.size(), host.stride).data(), nullptr),
                          H5Sclose);
    H5Sselect_hyperslab(memory, H5S_SELECT_SET, pair(0, 0).data(), nullptr, count.data(), nullptr);
    H5Sselect_hyperslab(file_space, H5S_SELECT_SET, pair(row + piece.begin, col).data(), nullptr,
                        count.data(), nullptr);
    move(memory, file_space, &host(piece.begin, 0));
  });
}

}  // namespace symnmf::h5
