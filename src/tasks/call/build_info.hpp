#pragma once

namespace symnmf {

struct BuildInfo {
  const char* version;
  const char* commit;
  const char* compiler;
  const char* flags;
  const char* python;   ///< that had h5py and matplotlib when the build was configured
  const char* parquet;  ///< Arrow's version, or empty
};

/// Defined in a file that the build writes.
const BuildInfo& build_info();

}  // namespace symnmf
