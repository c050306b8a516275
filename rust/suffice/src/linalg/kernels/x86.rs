//! AVX-512 and AVX2.

use std::arch::x86_64::*;

use super::lanes::{Kernel, Lanes, MAX_WIDTH};

#[target_feature(enable = "avx512f,avx2,fma")]
pub(super) fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx512)
}

#[target_feature(enable = "avx2,fma")]
pub(super) fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Avx2)
}

/// Made only by `run_avx512`.
#[derive(Clone, Copy)]
struct Avx512;

/// Made only by `run_avx2`.
#[derive(Clone, Copy)]
struct Avx2;

/// Selectors of the 128-bit quarters 0 and 2, or 1 and 3, of each of two vectors.
const EVEN_QUARTERS: i32 = 0b10_00_10_00;
const ODD_QUARTERS: i32 = 0b11_01_11_01;

impl Lanes for Avx512 {
    type Vector = __m512d;
    const WIDTH: usize = 8;
    const GRAM_TILE: usize = 5;
    const STRIP: usize = 4;

    #[inline(always)]
    fn splat(self, value: f64) -> __m512d {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_set1_pd(value) }
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f64) -> __m512d {
        // SAFETY: `self` proves AVX-512F. The caller provides the values.
        unsafe { _mm512_loadu_pd(from) }
    }

    #[inline(always)]
    unsafe fn load_f32(self, from: *const f32) -> __m512d {
        // SAFETY: `self` proves AVX-512F. The caller provides the values.
        unsafe { _mm512_cvtps_pd(_mm256_loadu_ps(from)) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64, vector: __m512d) {
        // SAFETY: `self` proves AVX-512F. The caller provides the room.
        unsafe { _mm512_storeu_pd(to, vector) }
    }

    #[inline(always)]
    fn mul(self, a: __m512d, b: __m512d) -> __m512d {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_mul_pd(a, b) }
    }

    #[inline(always)]
    fn mul_add(self, a: __m512d, b: __m512d, c: __m512d) -> __m512d {
        // SAFETY: `self` proves AVX-512F.
        unsafe { _mm512_fmadd_pd(a, b, c) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn sum4(self, [a, b, c, d]: [__m512d; 4]) -> [f64; 4] {
        let mut sums = [0.0; 4];
        // SAFETY: `self` proves AVX-512F, and `sums` has room for four values.
        unsafe {
            let ab = _mm512_add_pd(_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b));
            let cd = _mm512_add_pd(_mm512_unpacklo_pd(c, d), _mm512_unpackhi_pd(c, d));
            let ab_ab_cd_cd = _mm512_add_pd(
                _mm512_shuffle_f64x2::<EVEN_QUARTERS>(ab, cd),
                _mm512_shuffle_f64x2::<ODD_QUARTERS>(ab, cd),
            );
            let even = _mm512_shuffle_f64x2::<EVEN_QUARTERS>(ab_ab_cd_cd, ab_ab_cd_cd);
            let odd = _mm512_shuffle_f64x2::<ODD_QUARTERS>(ab_ab_cd_cd, ab_ab_cd_cd);
            _mm256_storeu_pd(sums.as_mut_ptr(), _mm512_castpd512_pd256(_mm512_add_pd(even, odd)));
        }
        sums
    }

    #[inline(always)]
    fn transpose(self, square: &mut [__m512d; MAX_WIDTH]) {
        // SAFETY: `self` proves AVX-512F.
        unsafe {
            let rows = *square;
            for i in [0, 2, 4, 6] {
                square[i] = _mm512_unpacklo_pd(rows[i], rows[i + 1]);
                square[i + 1] = _mm512_unpackhi_pd(rows[i], rows[i + 1]);
            }
            let pairs = *square;
            for i in [0, 1, 4, 5] {
                square[i] = _mm512_shuffle_f64x2::<EVEN_QUARTERS>(pairs[i], pairs[i + 2]);
                square[i + 2] = _mm512_shuffle_f64x2::<ODD_QUARTERS>(pairs[i], pairs[i + 2]);
            }
            let fours = *square;
            for i in 0..4 {
                square[i] = _mm512_shuffle_f64x2::<EVEN_QUARTERS>(fours[i], fours[i + 4]);
                square[i + 4] = _mm512_shuffle_f64x2::<ODD_QUARTERS>(fours[i], fours[i + 4]);
            }
        }
    }
}

/// Selectors of the low, or the high, 128-bit half of each of two vectors.
const LOW_HALVES: i32 = 0x20;
const HIGH_HALVES: i32 = 0x31;

impl Lanes for Avx2 {
    type Vector = __m256d;
    const WIDTH: usize = 4;
    const GRAM_TILE: usize = 3;
    const STRIP: usize = 2;

    #[inline(always)]
    fn splat(self, value: f64) -> __m256d {
        // SAFETY: `self` proves AVX2 and FMA.
        unsafe { _mm256_set1_pd(value) }
    }

    #[inline(always)]
    unsafe fn load(self, from: *const f64) -> __m256d {
        // SAFETY: `self` proves AVX2 and FMA. The caller provides the values.
        unsafe { _mm256_loadu_pd(from) }
    }

    #[inline(always)]
    unsafe fn load_f32(self, from: *const f32) -> __m256d {
        // SAFETY: `self` proves AVX2 and FMA. The caller provides the values.
        unsafe { _mm256_cvtps_pd(_mm_loadu_ps(from)) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut f64, vector: __m256d) {
        // SAFETY: `self` proves AVX2 and FMA. The caller provides the room.
        unsafe { _mm256_storeu_pd(to, vector) }
    }

    #[inline(always)]
    fn mul(self, a: __m256d, b: __m256d) -> __m256d {
        // SAFETY: `self` proves AVX2 and FMA.
        unsafe { _mm256_mul_pd(a, b) }
    }

    #[inline(always)]
    fn mul_add(self, a: __m256d, b: __m256d, c: __m256d) -> __m256d {
        // SAFETY: `self` proves AVX2 and FMA.
        unsafe { _mm256_fmadd_pd(a, b, c) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }

    #[inline(always)]
    fn sum4(self, [a, b, c, d]: [__m256d; 4]) -> [f64; 4] {
        let mut sums = [0.0; 4];
        // SAFETY: `self` proves AVX2, and `sums` has room for four values.
        unsafe {
            let ab = _mm256_hadd_pd(a, b);
            let cd = _mm256_hadd_pd(c, d);
            let low = _mm256_permute2f128_pd::<LOW_HALVES>(ab, cd);
            let high = _mm256_permute2f128_pd::<HIGH_HALVES>(ab, cd);
            _mm256_storeu_pd(sums.as_mut_ptr(), _mm256_add_pd(low, high));
        }
        sums
    }

    #[inline(always)]
    fn transpose(self, square: &mut [__m256d; MAX_WIDTH]) {
        let [a, b, c, d, ..] = *square;
        // SAFETY: `self` proves AVX2.
        unsafe {
            let ab = [_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)];
            let cd = [_mm256_unpacklo_pd(c, d), _mm256_unpackhi_pd(c, d)];
            for i in 0..2 {
                square[i] = _mm256_permute2f128_pd::<LOW_HALVES>(ab[i], cd[i]);
                square[i + 2] = _mm256_permute2f128_pd::<HIGH_HALVES>(ab[i], cd[i]);
            }
        }
    }
}
