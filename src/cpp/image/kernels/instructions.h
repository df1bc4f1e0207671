#pragma once

#include <string>
#include <vector>

namespace safeio {

/// The vector instruction sets that the kernels can use on this processor, the one in use first.
std::vector<std::string> instruction_sets();

/// Makes the kernels use one of `instruction_sets()`, or the best again if `name` is empty. This
/// is for tests, and nothing may be loading meanwhile.
void use_instruction_set(const std::string& name);

/// Whether kernels built for AVX-512 may use permutes-inl.h.
bool has_byte_permutes();

}  // namespace safeio
