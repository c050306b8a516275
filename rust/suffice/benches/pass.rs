//! The pass on each instruction set, as a whole PFC fit to two classes on one thread.
#![allow(missing_docs)]

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use ndarray::{Array1, Array2};
use rand::prelude::*;
use suffice::exec::Simd;
use suffice::{Data, Execution, Method, Pfc};

fn pass(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pass");
    let mut rng = StdRng::seed_from_u64(0);
    for (n, p) in [(1_000_000, 10), (400_000, 50), (50_000, 200)] {
        let x = Array2::from_shape_simple_fn((n, p), || rng.random::<f64>());
        let y = Array1::from_shape_fn(n, |i| i % 2);
        let data = Data::new(x.view(), y.view());
        // One element is one floating-point operation of the triangle of X'X.
        group.sample_size(10).throughput(Throughput::Elements((n * p * (p + 1)) as u64));
        for simd in Simd::available() {
            let execution = Execution::default().threads(1).simd(simd);
            group.bench_function(BenchmarkId::new(simd.name(), format!("{n}x{p}")), |bencher| {
                bencher.iter(|| Pfc::default().dimension(1).fit_with(&data, &execution).unwrap());
            });
        }
    }
}

criterion_group!(benches, pass);
criterion_main!(benches);
