//! Accumulators merge as their rows would, and refuse to if their plans differ.

use std::ops::Range;

use suffice::ndarray::s;
use suffice::{Accumulator, Data, Error, Execution, Method, MomentFit, Pfc, Phd, Save, Streaming};

fn with_rows(mut sums: Accumulator, rows: Range<usize>, edges: Option<&[f64]>) -> Accumulator {
    let (x, y) = suffice::doctest_data();
    let data = Data::new(x.slice(s![rows.clone(), ..]), y.slice(s![rows]));
    sums.add(&edges.into_iter().fold(data, Data::breaks), &Execution::default()).unwrap();
    sums
}

fn assert_merges<M: Method<Fit = MomentFit> + Streaming<Fit = MomentFit>>(
    method: M,
    edges: Option<&[f64]>,
) {
    let mut sums = with_rows(method.accumulator(), 0..1, edges);
    for rows in [1..120, 120..120, 120..300] {
        sums.merge(&with_rows(method.accumulator(), rows, edges)).unwrap();
    }
    let sums = Accumulator::from_bytes(&sums.to_bytes()).unwrap();
    let (x, y) = suffice::doctest_data();
    let whole = method.fit(&edges.into_iter().fold(Data::new(x.view(), y.view()), Data::breaks));
    let fits = [whole, method.fit_moments(&sums, &Execution::default())];
    let [whole, merged] = fits.map(|fit| fit.unwrap().reduction.transform(x.view()).unwrap());
    assert!((whole - merged).iter().all(|gap| gap.abs() < 1e-10));
}

#[test]
fn merged_parts_equal_the_whole() {
    assert_merges(Save::default().dimension(2), Some(&[-0.5, 0.0, 0.6]));
    assert_merges(Phd::default().dimension(2), None);
}

#[test]
fn a_part_too_small_for_a_plan_joins_one() {
    let empty = Pfc::default().accumulator();
    let mut small = with_rows(empty.clone(), 280..300, None);
    small.merge(&with_rows(empty.clone(), 0..280, None)).unwrap();
    let in_turn = with_rows(with_rows(empty, 0..280, None), 280..300, None);
    let fit = |sums| Pfc::default().fit_moments(sums, &Execution::default()).unwrap().eigenvalues;
    assert!((fit(&small) - fit(&in_turn)).iter().all(|gap| gap.abs() < 1e-10));
}

#[test]
fn different_plans_refuse_to_merge() {
    let empty = Save::default().accumulator();
    let mut sums = with_rows(empty.clone(), 0..150, None);
    let before = sums.to_bytes();
    for other in [with_rows(empty, 150..300, None), Save::default().slices(7).accumulator()] {
        assert_eq!(sums.merge(&other), Err(Error::DifferentPlans));
    }
    assert_eq!(sums.to_bytes(), before);
    let fit = Pfc::default().fit_moments(&sums, &Execution::default());
    assert_eq!(fit.err(), Some(Error::DifferentPlans));
}

#[test]
fn bytes_whose_shapes_disagree_are_damaged() {
    let mut bytes = with_rows(suffice::Pc::default().accumulator(), 0..100, None).to_bytes();
    // This byte is the number of columns.
    bytes[2] += 1;
    assert!(matches!(Accumulator::from_bytes(&bytes), Err(Error::Damaged(_))));
}
