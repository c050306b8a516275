//! Views of every type of number that is read in place.

use half::f16;
use ndarray::{ArrayBase, ViewRepr};

/// `ndarray`'s views. Its own aliases derive the element type from the lifetime, which makes a
/// type that stores one invariant in that lifetime.
pub(crate) type View<'a, A, D> = ArrayBase<ViewRepr<&'a A>, D, A>;

/// A view of floats, integers or booleans. Each such view converts to it with `into`.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant is named for its type")]
pub enum Numbers<'a, D: ndarray::Dimension> {
    F64(View<'a, f64, D>),
    F32(View<'a, f32, D>),
    F16(View<'a, f16, D>),
    I64(View<'a, i64, D>),
    I32(View<'a, i32, D>),
    I16(View<'a, i16, D>),
    I8(View<'a, i8, D>),
    U64(View<'a, u64, D>),
    U32(View<'a, u32, D>),
    U16(View<'a, u16, D>),
    U8(View<'a, u8, D>),
    Bool(View<'a, bool, D>),
}

macro_rules! conversions {
    ($($variant:ident $number:ty),*) => {$(
        impl<'a, D: ndarray::Dimension> From<View<'a, $number, D>> for Numbers<'a, D> {
            fn from(view: View<'a, $number, D>) -> Self {
                Self::$variant(view)
            }
        }
    )*};
}

conversions!(
    F64 f64, F32 f32, F16 f16, I64 i64, I32 i32, I16 i16, I8 i8, U64 u64, U32 u32, U16 u16, U8 u8,
    Bool bool
);

/// Evaluates an expression with the view, whatever its type.
macro_rules! with_view {
    ($numbers:expr, $view:ident => $body:expr) => {
        with_view!($numbers, $view => $body, F64 F32 F16 I64 I32 I16 I8 U64 U32 U16 U8 Bool)
    };
    ($numbers:expr, $view:ident => $body:expr, $($variant:ident)*) => {
        match $numbers {
            $(Numbers::$variant($view) => $body,)*
        }
    };
}

pub(super) use with_view;
