/// A program as its files describe it: its images, its requirements, and the runtime, plugin and
/// driver that it will load under this process's environment.
#pragma once

#include "cli/doctor/system_info.hpp"
#include "cli/program/linking.hpp"
#include "cli/program/loader.hpp"
#include "cli/program/offload_contents.hpp"

#include <map>

namespace gangway::cli {

/// Owns the mapped files. It is immutable once built.
class ProgramInfo {
public:
  /// A name without a slash is looked for as `gangway run` does, and then in the current folder.
  /// Throws Refusal for a file that is not a sound program or shared library, and for a wish
  /// for the stock runtime that the program's link defeats.
  ProgramInfo(const std::string &program, bool wants_stock, bool prefers_llvm = false);

  /// Each compiler's runtime counts its own devices, so a program with code from both is read
  /// twice. True if this object covers only GCC's code, and another is needed for Clang's.
  bool leaves_out_llvm = false;
  /// What Clang built. Where there is any, there are no parts.
  std::vector<llvm::Library> libraries;

  /// The program, or a library of its, that has regions, device variables or an image.
  struct Part {
    std::string path;
    OffloadContents contents;
  };
  std::vector<Part> parts;
  /// The problems that the program has on any system.
  std::vector<Problem> problems;
  /// The driver libraries that the plugins will get.
  std::map<Vendor, const Loader::Object *> drivers;

  const std::string &path() const { return loader_.objects().front().file.path; }
  /// False if the program has images, and none for this vendor.
  bool may_use(Vendor vendor) const;
  /// Whether a device suits the program, as the plugin decides while it enumerates devices.
  Result<> check_device(const DeviceInfo &device) const;
  /// Whether all its code is there for Clang's x86-64 device.
  bool suits_host() const;
  std::string as_text() const;

private:
  void find_runtime(bool wants_stock);
  void find_llvm_runtime(bool wants_stock);
  std::string llvm_text() const;
  void find_driver(Vendor vendor, const Loader::Object &plugin);
  void find_plugin(Vendor vendor, bool wants_stock);
  static std::string_view way_to(const Loader::Object &plugin);
  void check_part(const Part &part);
  void add_problem(std::string_view kind, std::string summary, std::string cause, std::string cure);

  Loader loader_;
  Linking linking_;
  unsigned requirements_ = 0;
  const Loader::Object *libgomp_ = nullptr;
  int libgomp_release_ = 0;
  std::vector<const Loader::Object *> plugins_;
};

} // namespace gangway::cli
