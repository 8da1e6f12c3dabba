#pragma once

#include "plugin/status/failure.hpp"
#include "plugin/status/labels.hpp"

namespace gangway {

/// Both are null unless the driver takes labels.
struct Labeller {
  decltype(&gangway_private_label_data) data = nullptr;
  decltype(&gangway_private_label_stacks) stacks = nullptr;
};

/// A vendor's library, opened with dlopen and never closed, while its functions are being bound.
class VendorLibrary {
public:
  /// A failure's cause is `no_device` if there is no such file.
  static Result<VendorLibrary> open(const char *name, std::string cure);

  /// The file that the loader chose.
  std::string path() const;
  Labeller labeller() const;

  template <class Function>
  void bind(Function &function) {
    function.bind(find(function.name()));
  }
  /// For one that older drivers lack. It then stays as it is.
  template <class Function>
  void bind_if_there(Function &function, const char *name) const {
    if (void *address = find_if_there(name))
      function.bind(address);
  }
  /// Fails if any function was missing.
  Result<> check_complete(std::string cure) const;

private:
  explicit VendorLibrary(void *handle) : handle_(handle) {}
  void *find(const char *name);
  void *find_if_there(const char *name) const;

  void *handle_;
  const char *missing_ = nullptr;
};

} // namespace gangway
