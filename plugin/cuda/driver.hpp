#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/cuda/library.hpp"

namespace gangway::cuda {

/// NVIDIA's driver. It must outlive the devices that it opens.
class CudaDriver final : public Driver {
public:
  Vendor vendor() const override { return Vendor::cuda; }
  Result<> start() override;
  Result<int> count() override;
  Result<DeviceFacts> describe(int ordinal) override;
  Result<std::unique_ptr<Backend>> open(int ordinal) override;
  bool gpu_in_machine() const override;

  const Library &library() const { return library_; }

private:
  Failure with_findings(Failure failure) const;

  Library library_;
};

} // namespace gangway::cuda
