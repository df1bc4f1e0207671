#include "image/kernels/instructions.h"

#include "image/kernels/targets.h"

#include <hwy/targets.h>

#include <atomic>

namespace safeio {
namespace {

constexpr const char* kWithPermutes = "AVX3_VBMI2";

std::atomic<bool> permutes_allowed = true;

bool can_permute([[maybe_unused]] int64_t target) {
#if HWY_ARCH_X86
  return target == HWY_AVX3 && __builtin_cpu_supports("avx512vbmi") &&
         __builtin_cpu_supports("avx512vbmi2");
#else
  return false;
#endif
}

}  // namespace

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (can_permute(target)) names.emplace_back(kWithPermutes);
    names.emplace_back(hwy::TargetName(target));
  }
  return names;
}

void use_instruction_set(const std::string& name) {
  permutes_allowed = name.empty() || name == kWithPermutes;
  hwy::SetSupportedTargetsForTest(0);
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) hwy::SetSupportedTargetsForTest(target);
  }
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

bool has_byte_permutes() { return permutes_allowed && can_permute(HWY_AVX3); }

}  // namespace safeio
