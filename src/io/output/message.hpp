#pragma once

// State that can be exposed to a checkpoint can as well be sent from one group of ranks to all.
// Parts are known by their order, not by their names.

#include "src/io/output/checkpoint.hpp"

namespace symnmf {

class MessageWriter : public Archive {
 public:
  explicit MessageWriter(const Comm& comm) : comm_(comm) {}

  void tall(const std::string&, Array<float>& local) override {
    const std::vector<float> all = comm_.join(download(local));
    message.push_back(static_cast<double>(local.cols));
    message.insert(message.end(), all.begin(), all.end());
  }
  void numbers(const std::string&, std::vector<double>& values) override {
    message.push_back(static_cast<double>(values.size()));
    message.insert(message.end(), values.begin(), values.end());
  }

  std::vector<double> message;

 private:
  const Comm& comm_;
};

/// The message must outlive it.
class MessageReader : public Archive {
 public:
  MessageReader(const Partition& rows, const std::vector<double>& message)
      : rows_(rows), next_(message.begin()) {}

  void tall(const std::string&, Array<float>& local) override {
    const auto cols = static_cast<Index>(*next_++);
    const Range mine = rows_.mine();
    local = upload("sent rows",
                   std::vector<float>(next_ + mine.begin * cols, next_ + mine.end * cols), cols);
    next_ += rows_.n * cols;
  }
  void numbers(const std::string&, std::vector<double>& values) override {
    const auto count = static_cast<Index>(*next_++);
    values.assign(next_, next_ + count);
    next_ += count;
  }

 private:
  Partition rows_;
  std::vector<double>::const_iterator next_;
};

}  // namespace symnmf
