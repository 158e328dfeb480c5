#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "src/core/log.hpp"
#include "src/io/hdf5/calls.hpp"
#include "src/io/source/bytes.hpp"

namespace symnmf {
namespace {

void require_filters(hid_t creation, const std::string& place) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) > 0) continue;
    throw InputError(fmt::format(
        "{} is compressed with the filter '{}' ({}), which this HDF5 cannot read. Save it with "
        "gzip or no compression, or set HDF5_PLUGIN_PATH",
        place, name.data(), filter));
  }
}

/// HDF5 would read a virtual dataset's absent source as its fill value.
void require_sources(hid_t creation, const std::filesystem::path& file, const std::string& place) {
  std::size_t count = 0;
  if (H5Pget_layout(creation) != H5D_VIRTUAL || H5Pget_virtual_count(creation, &count) < 0) return;
  for (std::size_t at = 0; at < count; ++at) {
    std::array<char, 4096> path{};
    std::array<char, 4096> name{};
    H5Pget_virtual_filename(creation, at, path.data(), path.size());
    H5Pget_virtual_dsetname(creation, at, name.data(), name.size());
    const std::filesystem::path beside =
        path[0] == '.' && path[1] == '\0' ? file : file.parent_path() / path.data();
    const std::filesystem::path source = exists(beside) ? beside : path.data();
    if (!exists(source) || !H5Reader(source).has(name.data()))
      throw InputError(fmt::format("{} is virtual, and its source {}:{} is absent", place,
                                   path.data(), name.data()));
  }
}

/// The fill value that the writer chose, or NaN. Zero, which pads sparse data, is a value.
double chosen_fill(hid_t creation) {
  H5D_fill_value_t state = H5D_FILL_VALUE_UNDEFINED;
  double fill = 0;
  if (H5Pfill_value_defined(creation, &state) >= 0 && state == H5D_FILL_VALUE_USER_DEFINED)
    H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill);
  return fill == 0 ? NAN : fill;
}

/// A damaged type or extent would have HDF5, or us, allocate without bound.
void require_sound(hid_t dataset, hid_t type, double count, const std::string& place) {
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t kind = H5Tget_class(type);
  bool sound = size <= 1 << 16;
  if (kind == H5T_FLOAT || kind == H5T_INTEGER)
    sound = size <= 16 && H5Tget_offset(type) + H5Tget_precision(type) <= 8 * size;
  std::array<std::size_t, 5>
      bits{};  // where the sign is; the exponent and its length; the mantissa
  if (kind == H5T_FLOAT &&
      H5Tget_fields(type, &bits[0], &bits[1], &bits[2], &bits[3], &bits[4]) >= 0) {
    sound = sound && bits[0] < 8 * size && bits[1] + bits[2] <= bits[0] &&
            bits[3] + bits[4] <= bits[1] && bits[2] <= 15 &&
            2 * (H5Tget_ebias(type) + 1) == 1U << bits[2];
  }
  const H5Handle creation(H5Dget_create_plist(dataset), H5Pclose);
  const auto stored = static_cast<double>(H5Dget_storage_size(dataset));
  if (H5Pget_layout(creation) == H5D_CONTIGUOUS && stored > 0)
    sound = sound && count * static_cast<double>(size) <= stored;
  if (!sound) throw InputError(place + " is damaged: its type or its size is impossible");
}

/// A cache for one row of chunks, so that slabs thinner than a chunk decompress it once.
H5Handle chunk_cache(hid_t creation, Index cols) {
  H5Handle access(H5Pcreate(H5P_DATASET_ACCESS), H5Pclose);
  std::array<hsize_t, 2> chunk{1, 1};
  if (H5Pget_layout(creation) == H5D_CHUNKED && H5Pget_chunk(creation, 2, chunk.data()) == 2) {
    H5Pset_chunk_cache(access, 10007, std::min<hsize_t>(chunk[0] * (cols + chunk[1]) * 8, 1 << 27),
                       1);
  }
  return access;
}

/// So many strings, or numbers written out, which `read` gives in the type that it is asked for.
std::vector<std::string> texts_of(hid_t type, Index count, const std::string& place,
                                  const std::function<herr_t(hid_t, void*)>& read) {
  std::vector<std::string> all;
  const auto read_all = [&](hid_t as, auto values) {
    if (count == 0 || read(as, values.data()) >= 0) return values;
    throw InputError(fmt::format("cannot read {} as text: {}", place, h5::cause()));
  };
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT) {
    for (const double number : read_all(H5T_NATIVE_DOUBLE, std::vector<double>(count)))
      all.push_back(std::isnan(number) ? "" : fmt::format("{}", number));
  } else if (kind != H5T_STRING) {
    for (const Index number : read_all(H5T_NATIVE_INT64, std::vector<Index>(count)))
      all.push_back(std::to_string(number));
  } else if (H5Tis_variable_str(type) > 0) {
    for (char* text : read_all(type, std::vector<char*>(count))) {
      all.emplace_back(text == nullptr ? "" : text);
      H5free_memory(text);
    }
  } else {
    const std::size_t width = H5Tget_size(type);
    const std::string packed = read_all(type, std::string(count * width, '\0'));
    for (std::size_t at = 0; at < packed.size(); at += width) {
      std::string& text = all.emplace_back(&packed[at], strnlen(&packed[at], width));
      if (H5Tget_strpad(type) == H5T_STR_SPACEPAD) text.erase(text.find_last_not_of(' ') + 1);
    }
  }
  return all;
}

}  // namespace

std::string hdf5_version() {
  return fmt::format("{}.{}.{}", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
}

template <class T>
void H5Dataset::read(Range row_range, Range col_range, View<T> host) const {
  if (!numeric) throw InputError(place_ + " does not hold real numbers");
  h5::in_pieces(handle_, row_range.begin, col_range.begin, host,
                [&](hid_t memory, hid_t file, T* to) {
                  if (H5Dread(handle_, h5::native_type<T>(), memory, file, H5P_DEFAULT, to) < 0) {
                    throw InputError(fmt::format("cannot read {}: {}", place_, h5::cause()));
                  }
                });
  if constexpr (std::is_floating_point_v<T>) {
    for (Index i = 0; i < host.rows && (!std::isnan(gap_) || scale_ != 1 || offset_ != 0); ++i) {
      for (T& value : std::span(&host(i, 0), host.cols))
        value = static_cast<float>(value) == static_cast<float>(gap_)
                    ? NAN
                    : static_cast<T>(value * scale_ + offset_);
    }
  }
}

template void H5Dataset::read(Range, Range, View<float>) const;
template void H5Dataset::read(Range, Range, View<double>) const;
template void H5Dataset::read(Range, Range, View<int>) const;
template void H5Dataset::read(Range, Range, View<Index>) const;

std::vector<std::string> H5Dataset::strings(Range some) const {
  const H5Handle file(H5Dget_space(handle_), H5Sclose);
  const auto count = static_cast<hsize_t>(some.size());
  if (some.size() < rows * cols && !some.empty()) {
    if (rows > 1 && cols > 1) {
      const std::vector<std::string> all = strings();
      return {all.begin() + some.begin, all.begin() + some.end};
    }
    std::array<hsize_t, 2> start{0, 0};
    std::array<hsize_t, 2> extent{1, 1};
    start[rows > 1 ? 0 : 1] = some.begin;
    extent[rows > 1 ? 0 : 1] = count;
    H5Sselect_hyperslab(file, H5S_SELECT_SET, start.data(), nullptr, extent.data(), nullptr);
  }
  const H5Handle memory(H5Screate_simple(1, &count, nullptr), H5Sclose);
  std::vector<std::string> texts = texts_of(
      H5Handle(H5Dget_type(handle_), H5Tclose), some.size(), place_,
      [&](hid_t type, void* to) { return H5Dread(handle_, type, memory, file, H5P_DEFAULT, to); });
  for (std::string& text : texts) text = normal_form(std::move(text));
  return texts;
}

H5Reader::H5Reader(const std::filesystem::path& path) : path_(path) {
  const H5Handle access = h5::file_access();
  file_ = {H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), H5Fclose};
  if (file_ < 0) throw InputError(fmt::format("cannot read {} as HDF5: {}", path_, h5::cause()));
  if (H5Aexists(file_, "format_version") <= 0) return;
  const H5Handle attribute(H5Aopen(file_, "format_version", H5P_DEFAULT), H5Aclose);
  const H5Handle space(H5Aget_space(attribute), H5Sclose);
  int version = 0;
  if (H5Sget_simple_extent_npoints(space) == 1) H5Aread(attribute, H5T_NATIVE_INT, &version);
  if (version > format_version) {
    throw InputError(fmt::format("{} has format version {}, and this release reads up to {}", path_,
                                 version, format_version));
  }
}

bool H5Reader::has(const std::string& name) const {
  H5Handle object;
  for (std::size_t end = 0; end != std::string::npos;) {
    const std::string level = name.substr(0, end = name.find('/', end + 1));
    if ((object >= 0 && H5Iget_type(object) != H5I_GROUP) ||
        H5Lexists(file_, level.c_str(), H5P_DEFAULT) == 0)
      return false;
    const hid_t opened = H5Oopen(file_, level.c_str(), H5P_DEFAULT);
    if (opened < 0) {
      const std::string cause = h5::cause();
      throw InputError(
          fmt::format("cannot open {}:{}: {}{}", path_, level, cause,
                      cause.find("version") == std::string::npos
                          ? ""
                          : "; a later HDF5 than " + hdf5_version() + " may have written it"));
    }
    object = {opened, H5Oclose};
  }
  return H5Iget_type(object) == H5I_DATASET;
}

int H5Reader::dimensions(const std::string& name) const {
  const H5Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  return H5Sget_simple_extent_ndims(H5Handle(H5Dget_space(dataset), H5Sclose));
}

std::string H5Reader::index_of(const std::string& frame) const {
  const std::vector<std::string> named = attribute(frame, "_index");
  const std::string column = fmt::format("{}/{}", frame, named.empty() ? "_index" : named[0]);
  return has(column) ? column : has(column + "/values") ? column + "/values" : "";
}

std::vector<std::string> H5Reader::attribute(const std::string& object,
                                             const std::string& name) const {
  const H5Handle held(
      H5Aopen_by_name(file_, object.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT), H5Aclose);
  if (held < 0) return {};
  return texts_of(H5Handle(H5Aget_type(held), H5Tclose),
                  H5Sget_simple_extent_npoints(H5Handle(H5Aget_space(held), H5Sclose)),
                  fmt::format("the attribute {} of {}:{}", name, path_, object),
                  [&](hid_t type, void* to) { return H5Aread(held, type, to); });
}

std::vector<std::string> H5Reader::datasets() const {
  std::vector<std::string> names;
  const auto collect = [](hid_t, const char* name, const H5L_info_t*, void* to) -> herr_t {
    static_cast<std::vector<std::string>*>(to)->push_back(std::string("/") + name);
    return 0;
  };
  if (H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect, &names) < 0)
    throw InputError(fmt::format("cannot list {}: {}", path_, h5::cause()));
  std::erase_if(names, [&](const std::string& name) { return !has(name); });
  return names;
}

H5Dataset H5Reader::open(const std::string& name) const {
  H5Dataset dataset;
  dataset.place_ = path_ + ":" + name;
  if (!has(name)) {
    throw InputError(fmt::format("{} has no dataset {}; it holds {}", path_, name,
                                 datasets().empty() ? "none" : format_list(datasets())));
  }
  H5Handle plain(H5Dopen2(file_, name.c_str(), H5P_DEFAULT), H5Dclose);
  const H5Handle space(H5Dget_space(plain), H5Sclose);
  std::array<hsize_t, H5S_MAX_RANK> extent{1, 1};
  dataset.dimensions = H5Sget_simple_extent_dims(space, extent.data(), nullptr);
  if (dataset.dimensions > 2) {
    throw InputError(
        fmt::format("{} has {} dimensions, not 2", dataset.place_, dataset.dimensions));
  }
  dataset.rows = static_cast<Index>(extent[0]);
  dataset.cols = static_cast<Index>(extent[1]);
  const H5Handle type(H5Dget_type(plain), H5Tclose);
  require_sound(plain, type, static_cast<double>(H5Sget_simple_extent_npoints(space)),
                dataset.place_);
  const H5T_class_t kind = H5Tget_class(type);
  dataset.whole_numbers = kind == H5T_INTEGER;
  dataset.bytes_each = static_cast<Index>(H5Tget_size(type));
  dataset.numeric = kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
  const H5Handle creation(H5Dget_create_plist(plain), H5Pclose);
  require_filters(creation, dataset.place_);
  require_sources(creation, path_, dataset.place_);
  const auto number = [&](const char* key, double otherwise) {
    const std::vector<std::string> texts = attribute(name, key);
    return texts.empty() || texts[0].empty() ? otherwise : std::strtod(texts[0].c_str(), nullptr);
  };
  if (dataset.numeric) {
    dataset.gap_ = number("_FillValue", number("missing_value", chosen_fill(creation)));
    dataset.scale_ = number("scale_factor", 1);
    dataset.offset_ = number("add_offset", 0);
  }
  plain.close();
  dataset.handle_ = {H5Dopen2(file_, name.c_str(), chunk_cache(creation, dataset.cols)), H5Dclose};
  return dataset;
}

bool is_hdf5_with(const std::filesystem::path& path, const std::string& dataset) {
  try {
    return H5Reader(path).has(dataset);
  } catch (const InputError&) {
    return false;
  }
}

Array<float> H5Reader::shard(const std::string& name, const Partition& rows) const {
  const H5Dataset dataset = open(name);
  if (dataset.rows != rows.n) {
    throw InputError(fmt::format("{} has {} rows, not one for each of the {} instruments",
                                 dataset.place_, dataset.rows, rows.n));
  }
  Array<float> local("stored rows", rows.local(), dataset.cols, Contents::unset);
  write_from_host(local, [&](Out host) { dataset.read(rows.mine(), {0, dataset.cols}, host); });
  return local;
}

}  // namespace symnmf
