#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "src/io/source/bytes.hpp"

namespace symnmf {

bool is_zip(const std::filesystem::path& path);

class Zip {
 public:
  struct Member {
    std::string name;
    std::array<std::uint64_t, 2> place{};
    double size = 0;
  };

  explicit Zip(const std::filesystem::path& path) : Zip(path, path, INFINITY) {}
  /// One that came out of another archive, whose size bounds what it may unpack to.
  Zip(const std::filesystem::path& path, std::string name, double outer_size);
  /// Refuses an archive that says it unpacks past the limits.
  const std::vector<Member>& members();
  /// Null if there is none.
  const Member* find(const std::string& name);
  /// The member that the source names, or else the only table.
  Member table_of(const TableSource& source);
  void read(const Member& member, const TakeBytes& take);

  const std::string file;
  const double size;

 private:
  Member current() const;

  std::unique_ptr<void, int (*)(void*)> handle_;
  std::vector<Member> members_;
};

}  // namespace symnmf
