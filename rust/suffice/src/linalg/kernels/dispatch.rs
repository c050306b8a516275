//! Running a kernel with the chosen instruction set.

use super::lanes::{Kernel, Portable};
#[cfg(target_arch = "x86_64")]
use super::x86;
use crate::exec::{InstructionSet, Simd};

#[inline]
pub(super) fn dispatch<K: Kernel>(simd: Simd, kernel: K) -> K::Output {
    match simd.level() {
        // SAFETY: a `Simd` holds this level only if AVX-512F, AVX2 and FMA were detected.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx512 => unsafe { x86::run_avx512(kernel) },
        // SAFETY: a `Simd` holds this level only if AVX2 and FMA were detected.
        #[cfg(target_arch = "x86_64")]
        InstructionSet::Avx2 => unsafe { x86::run_avx2(kernel) },
        InstructionSet::Portable => kernel.run(Portable),
    }
}
