#include "src/python/convert.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include <algorithm>

namespace symnmf::python {
namespace {

using HostValues = nb::ndarray<nb::ro, nb::device::cpu>;

/// Never a converted copy, which would not outlive this call.
HostValues array_of(nb::handle array) { return nb::cast<HostValues>(array, false); }

template <class T>
bool holds(const HostValues& array) {
  return array.dtype() == nb::dtype<T>();
}

template <class T>
std::span<const T> span_of(const HostValues& array) {
  if (!holds<T>(array)) throw nb::type_error("an array has a type that symnmf does not store");
  return {static_cast<const T*>(array.data()), array.size()};
}

std::vector<std::string> texts_of(nb::handle list) {
  std::vector<std::string> texts;
  for (const nb::handle item : list) texts.push_back(text_of(item));
  return texts;
}

Borrowed borrow(nb::handle given) {
  const HostValues array = array_of(given);
  Borrowed values{{},
                  static_cast<Index>(array.shape(0)),
                  static_cast<Index>(array.shape(1)),
                  array.stride(0),
                  array.stride(1)};
  if (holds<float>(array)) {
    values.data = span_of<float>(array).data();
  } else {
    values.data = span_of<double>(array).data();
  }
  return values;
}

template <class T>
nb::object hand_over(HostArray<T>& array) {
  const std::array shape{static_cast<std::size_t>(array.rows()),
                         static_cast<std::size_t>(array.cols)};
  auto* const kept = new std::vector<T>(std::move(array.values));
  const nb::capsule owner(
      kept, [](void* values) noexcept { delete static_cast<std::vector<T>*>(values); });
  kept->reserve(1);  // NumPy takes a null pointer for a request to allocate
  return nb::cast(
      nb::ndarray<nb::numpy, T>(kept->data(), array.cols == 0 ? 1 : 2, shape.data(), owner));
}

nb::object hand_over(HostArray<std::string>& array) {
  nb::list list;
  for (const std::string& text : array.values) list.append(bytes_of(text));
  return list;
}

template <class T>
Dataset copy_of(const HostValues& array) {
  const std::span<const T> values = span_of<T>(array);
  return HostArray<T>{{values.begin(), values.end()},
                      array.ndim() == 2 ? static_cast<Index>(array.shape(1)) : 0};
}

Dataset dataset_of(nb::handle given) {
  if (nb::isinstance<nb::list>(given)) return HostArray<std::string>{texts_of(given)};
  const HostValues array = array_of(given);
  if (holds<float>(array)) return copy_of<float>(array);
  return holds<double>(array) ? copy_of<double>(array) : copy_of<int>(array);
}

}  // namespace

std::string text_of(nb::handle bytes) {
  const auto held = nb::cast<nb::bytes>(bytes);
  return {held.c_str(), held.size()};
}

nb::bytes bytes_of(const std::string& text) { return nb::bytes(text.data(), text.size()); }

Input input_of(nb::handle given) {
  if (nb::isinstance<nb::bytes>(given)) return text_of(given);
  const auto kind = nb::cast<std::string>(given[0]);
  std::vector<std::string> names = texts_of(given[1]);
  if (kind == "panel") return HostPanel{borrow(given[2]), std::move(names), texts_of(given[3])};
  if (kind == "matrix") return HostMatrix{borrow(given[2]), std::move(names), texts_of(given[3])};
  return HostCsr{nb::cast<Index>(given[2]), span_of<Index>(array_of(given[3])),
                 span_of<int>(array_of(given[4])),
                 holds<float>(array_of(given[5]))
                     ? decltype(HostCsr::values)(span_of<float>(array_of(given[5])))
                     : span_of<double>(array_of(given[5])),
                 std::move(names)};
}

HostTable table_of(nb::handle given) {
  HostTable table{.index_columns = nb::cast<Index>(given[2])};
  for (const nb::handle row : given[0]) table.headings.push_back(texts_of(row));
  for (const nb::handle part : given[1]) {
    if (nb::isinstance<nb::tuple>(part)) {
      table.columns.emplace_back(HostTexts{texts_of(part[0]), span_of<int>(array_of(part[1]))});
    } else {
      table.columns.emplace_back(borrow(part));
    }
  }
  const auto layouts = names_of(Layout{});
  table.layout = static_cast<Layout>(std::ranges::find(layouts, nb::cast<std::string>(given[3])) -
                                     layouts.begin());
  return table;
}

nb::tuple tuple_of(Result&& result) {
  const nb::dict datasets;
  const nb::dict tables;
  for (auto& [name, dataset] : result.datasets)
    datasets[name.c_str()] = std::visit([](auto& array) { return hand_over(array); }, dataset);
  for (const auto& [name, text] : result.tables) tables[name.c_str()] = bytes_of(text);
  return nb::make_tuple(bytes_of(result.summary), datasets, tables);
}

Result result_of(nb::handle parts) {
  Result result{text_of(parts[0])};
  for (const auto [name, dataset] : nb::cast<nb::dict>(parts[1]))
    result.datasets[nb::cast<std::string>(name)] = dataset_of(dataset);
  for (const auto [name, text] : nb::cast<nb::dict>(parts[2]))
    result.tables[nb::cast<std::string>(name)] = text_of(text);
  return result;
}

}  // namespace symnmf::python
