#include <fmt/core.h>

#include "kernels/dense/products.hpp"
#include "kernels/runtime/runtime.hpp"
#include "src/tasks/call/context.hpp"

namespace symnmf {

// Small whole numbers make every product and sum exact, at any precision that may be asked for.
void self_check(const Comm& comm) {
  constexpr Index depth = 37;
  constexpr Index width = 9;
  const Partition rows = comm.partition(13 * Index{comm.size()} + 1);
  const auto pattern = [](Index count, Index period) {
    std::vector<float> values(count);
    for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(i * i % period - 3);
    return values;
  };
  const std::vector<float> a = pattern(rows.n * depth, 7);
  const std::vector<float> b = pattern(depth * width, 11);
  std::vector<float> expected(rows.n * width);
  for (Index at = 0; at < std::ssize(expected); ++at) {
    for (Index p = 0; p < depth; ++p)
      expected[at] += a[at / width * depth + p] * b[p * width + at % width];
  }

  const Array<float> product("self-check", rows.local(), width);
  multiply(upload("self-check", a, depth).slice(rows.mine()), upload("self-check", b, width),
           product);
  const std::vector<float> own = download(product);
  Small own_rows(rows.local(), width);
  own_rows.values.assign(own.begin(), own.end());
  const bool gram_right =
      local_gram(product, product, Sums::exact).values == (transpose(own_rows) * own_rows).values;
  Array<float> space;
  const std::vector<float> gathered = download(comm.gather_rows(rows, product, space));
  const Array<float> ones = upload("self-check", std::vector<float>{1});
  comm.device().all_reduce(ones.data, 1);
  comm.agree([&] {
    const bool product_right =
        gram_right &&
        std::equal(own.begin(), own.end(), expected.begin() + rows.mine().begin * width);
    if (product_right && gathered == expected &&
        download(ones)[0] == static_cast<float>(comm.size()))
      return;
    throw std::runtime_error(fmt::format(
        "the self-check failed on rank {}: {} gave a wrong result, so this stack cannot be trusted",
        comm.rank(),
        product_right ? "a collective through " + comm.device().name()
                      : "a product by the " + name_of(engine()) + " engine"));
  });
}

}  // namespace symnmf
