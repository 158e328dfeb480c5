#include "src/io/arrays/row_shelf.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <deque>
#include <numeric>

#include "src/core/threads.hpp"

namespace symnmf {
namespace {

[[noreturn]] void refuse_scratch(const std::string& folder) {
  throw InputError(fmt::format("cannot keep a scratch copy of the matrix in {}: {}", folder,
                               std::strerror(errno)));
}

}  // namespace

RowShelf::RowShelf(bool sparse, const std::filesystem::path& folder)
    : sparse_(sparse), folder_(folder) {
  if (folder.empty()) return;
  std::string name = folder / "scratch-XXXXXX";
  std::FILE* const file = fdopen(mkstemp(name.data()), "w+b");
  if (file == nullptr) refuse_scratch(folder_);
  file_.reset(file, [](std::FILE* open) { std::fclose(open); });
  unlink(name.c_str());
}

void RowShelf::add(Index first_row, HostRows block) {
  if (block.count == 0) return;
  Block& added = blocks_.emplace_back(
      Block{{first_row, first_row + block.count}, std::ssize(block.values), file_size_});
  if (!file_) {
    added.held = std::move(block);
    return;
  }
  const auto append = [&](const auto& list) {
    const auto bytes = std::as_bytes(std::span(list));
    if (fseeko(file_.get(), file_size_, SEEK_SET) != 0 ||
        std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
        std::fflush(file_.get()) != 0)
      refuse_scratch(folder_);
    file_size_ += std::ssize(bytes);
  };
  if (sparse_) {
    append(block.starts);
    append(block.columns);
  }
  append(block.values);
}

HostRows RowShelf::part_from_file(const Block& block, Range rows) const {
  Index offset = block.offset;
  // Reads some items of the block's next list, which has `length` in all.
  const auto take = [&]<class T>(std::vector<T>& list, Range items, Index length) {
    constexpr auto size = static_cast<Index>(sizeof(T));
    list.resize(items.size());
    if (fseeko(file_.get(), offset + size * items.begin, SEEK_SET) != 0 ||
        std::fread(list.data(), size, list.size(), file_.get()) != list.size())
      refuse_scratch(folder_);
    offset += size * length;
  };
  HostRows part{rows.size()};
  const Index width = block.entries / block.rows.size();
  Range entries{rows.begin * width, rows.end * width};
  if (sparse_) {
    take(part.starts, {rows.begin, rows.end + 1}, block.rows.size() + 1);
    entries = {part.starts.front(), part.starts.back()};
    for (Index& start : part.starts) start -= entries.begin;
    take(part.columns, entries, block.entries);
  }
  take(part.values, entries, block.entries);
  return part;
}

HostRows RowShelf::read(Range rows) const {
  struct Part {
    const HostRows* source;
    Range rows;   ///< among those asked for
    Index shift;  ///< from those to the source's
  };
  std::deque<HostRows> fetched;
  std::vector<Part> parts;
  for (const Block& block : blocks_) {
    const Range shared = rows.within(block.rows);
    if (shared.empty()) continue;
    if (file_) fetched.push_back(part_from_file(block, shared.shifted(-block.rows.begin)));
    parts.push_back({file_ ? &fetched.back() : &block.held, shared.shifted(-rows.begin),
                     rows.begin - (file_ ? shared.begin : block.rows.begin)});
  }
  if (fetched.size() == 1) return std::move(fetched.front());

  HostRows joined{rows.size(), {}, std::vector<Index>(rows.size() + 1)};
  for (const Part& part : parts) {
    for (Index i = part.rows.begin; i < part.rows.end; ++i)
      joined.starts[i + 1] += part.source->places(i + part.shift).size();
  }
  std::partial_sum(joined.starts.begin(), joined.starts.end(), joined.starts.begin());
  joined.values.resize(joined.starts.back());
  joined.columns.resize(sparse_ ? joined.starts.back() : 0);
  share_items(rows.size(), 1 + joined.starts.back() / (rows.size() + 1), [&](Index i) {
    Index next = joined.starts[i];
    for (const Part& part : parts) {
      if (!part.rows.contains(i)) continue;
      const Range from = part.source->places(i + part.shift);
      std::copy_n(part.source->values.data() + from.begin, from.size(),
                  joined.values.data() + next);
      if (sparse_)
        std::copy_n(part.source->columns.data() + from.begin, from.size(),
                    joined.columns.data() + next);
      next += from.size();
    }
  });
  if (!sparse_) joined.starts.clear();
  return joined;
}

}  // namespace symnmf
