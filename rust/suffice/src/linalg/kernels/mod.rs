//! All SIMD code, and all `unsafe` code, of the crate.
//!
//! Kernels work on a [`Block`]: a few hundred rows stored column by column. A vector therefore
//! holds one column of several rows, so no width of X wastes lanes and sums within a row need no
//! shuffles. Each kernel is written once over [`lanes::Lanes`] and compiled for each instruction
//! set.
#![allow(unsafe_code)]
// Loops over register tiles index several arrays at once, and must unroll fully.
#![allow(clippy::needless_range_loop)]

mod block;
mod cross;
mod direct;
mod dispatch;
mod gram;
mod lanes;
mod lookahead;
mod pack;
mod project;
#[cfg(test)]
mod tests;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use block::{BLOCK_ROWS, Block, ROW_MULTIPLE};
pub(crate) use cross::add_cross_products;
pub(crate) use direct::project_rows;
pub(crate) use gram::Gram;
pub(crate) use lookahead::{Lookahead, fetch_following, stream};
pub(crate) use pack::{Element, Picked, Placement, pack_column, pack_rows};
pub(crate) use project::Projector;
pub(crate) use vector::{
    add_combination, add_scaled, add_squares, dot, dot3, exp, ln, ln_1p, multiply, solve_cholesky,
    sum, vectorize,
};
