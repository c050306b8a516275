//! NLPFC and PFC on Cauchy data in which only the first predictor depends on y.
//!
//! Run it with `cargo run --release --example heavy_tails`.

use rand::prelude::*;
use rand_distr::StandardNormal;
use suffice::ndarray::{Array1, Array2};
use suffice::{Data, Method, Nlpfc, Pfc, subspace_angle};

fn main() -> suffice::Result<()> {
    let (n, p) = (2000, 10);
    let mut rng = StdRng::seed_from_u64(0);
    let mut normal = || rng.sample::<f64, _>(StandardNormal);
    let y = Array1::from_shape_simple_fn(n, &mut normal);
    let mut x = Array2::from_shape_simple_fn((n, p), &mut normal);
    for (mut row, y) in x.rows_mut().into_iter().zip(&y) {
        row /= normal().abs();
        row[0] += y;
    }
    let truth = Array2::from_shape_fn((p, 1), |(j, _)| f64::from(j == 0));

    let data = Data::new(x.view(), y.view());
    let nlpfc = Nlpfc::default().fit(&data)?;
    let pfc = Pfc::default().dimension(1).fit(&data)?;
    println!(
        "NLPFC found dimension {} and nu = {:.2}",
        nlpfc.dimension,
        nlpfc.nu.unwrap_or(f64::NAN)
    );
    for (name, reduction) in [("NLPFC", &nlpfc.reduction), ("PFC", &pfc.reduction)] {
        let angle = subspace_angle(reduction.components().t(), truth.view())?;
        println!("{name} is {:.1} degrees from the true direction", angle.to_degrees());
    }
    println!("the first row reduces to {:.3}", nlpfc.reduction.transform(x.view())?.row(0));
    Ok(())
}
