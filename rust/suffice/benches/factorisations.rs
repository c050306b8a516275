//! `nalgebra` beside `faer` on the factorisations that a fit needs.
#![allow(missing_docs)]

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use faer::{Mat, Side};
use nalgebra::DMatrix;

fn factorisations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("factorisations");
    group
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    for order in [10, 50, 200, 1000] {
        let entry =
            |i: usize, j: usize| 0.5_f64.powi(i.abs_diff(j) as i32) + 0.01 / (1 + i + j) as f64;
        let (plain, tuned) =
            (DMatrix::from_fn(order, order, entry), Mat::from_fn(order, order, entry));
        let mut time = |name, work: &dyn Fn() -> f64| {
            group.bench_function(BenchmarkId::new(name, order), |bencher| bencher.iter(work));
        };
        time("cholesky/nalgebra", &|| plain.clone().cholesky().unwrap().l_dirty()[0]);
        time("cholesky/faer", &|| tuned.llt(Side::Lower).unwrap().L()[(0, 0)]);
        time("qr/nalgebra", &|| plain.clone().qr().r()[0]);
        time("qr/faer", &|| tuned.qr().R()[(0, 0)]);
        time("eigen/nalgebra", &|| plain.clone().symmetric_eigen().eigenvalues[0]);
        time("eigen/faer", &|| tuned.self_adjoint_eigen(Side::Lower).unwrap().S()[0]);
    }
}

criterion_group!(benches, factorisations);
criterion_main!(benches);
