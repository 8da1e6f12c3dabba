#pragma once

#include "plugin/status/failure.hpp"
#include "plugin/status/labels.hpp"

namespace gangway {

/// A driver's functions for labels. Both are null unless it checks accesses. Used by one thread.
struct Labeller {
  decltype(&gangway_private_label_data) data = nullptr;
  decltype(&gangway_private_label_stacks) stacks = nullptr;
};

/// A function of a vendor's library. If it returns a `Status`, that can only be had as a Result.
template <Vendor vendor, class Status, class Signature>
class VendorFunction;

template <Vendor vendor, class Status, class Returned, class... Parameters>
class VendorFunction<vendor, Status, Returned(Parameters...)> {
public:
  explicit VendorFunction(const char *name) : name_(name) {}

  const char *name() const { return name_; }
  bool is_bound() const { return address_ != nullptr; }
  void bind(void *address) { address_ = reinterpret_cast<Returned (*)(Parameters...)>(address); }

  [[nodiscard]] auto operator()(Parameters... arguments) const {
    if constexpr (std::is_same_v<Returned, Status>) {
      const Status code = address_(arguments...);
      if (code == 0) [[likely]]
        return Result<>{};
      const std::string_view call = name_;
      return Result<>(std::unexpect,
                      Failure::from_code(vendor, code, call.substr(0, call.rfind("_v2"))));
    } else {
      return address_(arguments...);
    }
  }

private:
  const char *name_;
  Returned (*address_)(Parameters...) = nullptr;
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
    function.bind(find_if_there(function.name()));
    if (!function.is_bound() && missing_ == nullptr)
      missing_ = function.name();
  }
  /// Binds a function that older drivers lack. There it stays as it is.
  template <class Function>
  void bind_if_there(Function &function, const char *name) const {
    if (void *address = find_if_there(name))
      function.bind(address);
  }
  /// Fails if any function was missing.
  Result<> check_complete(std::string cure) const;

private:
  explicit VendorLibrary(void *handle) : handle_(handle) {}

  void *find_if_there(const char *name) const;

  void *handle_;
  const char *missing_ = nullptr;
};

/// Tells one build of a library from another, by name, size and date. Empty if it can't be read.
std::string identity_of_file(const std::string &path);

} // namespace gangway
