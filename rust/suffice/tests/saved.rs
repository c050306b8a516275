//! Models that Python exported give the same answers here.
#![cfg(feature = "serde")]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use suffice::methods::{Errors, NlpfcDetails};
use suffice::ndarray::Array2;
use suffice::source::Categories;
use suffice::{Data, Error, Execution, Fit, Matrix, Method, Model, Nlpfc};

#[derive(Deserialize)]
struct Expected {
    rows: Vec<[f64; 4]>,
    outputs: BTreeMap<String, Vec<Vec<f64>>>,
}

fn saved() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved")
}

#[test]
fn every_format_opens_and_agrees_with_python() {
    for folder in fs::read_dir(saved()).unwrap().map(|entry| entry.unwrap().path()) {
        let read = |name: &str| fs::read_to_string(folder.join(format!("{name}.json"))).unwrap();
        let Expected { rows, outputs } = serde_json::from_str(&read("expected")).unwrap();
        let x = Array2::from(rows);
        for (name, expected) in outputs {
            let model = Model::from_json(&read(&name)).unwrap();
            let found = match model.rule {
                Some(_) => model.predict(x.view(), &Execution::default()),
                None => model.reduction.transform(x.view()),
            };
            let (found, expected) = (found.unwrap(), expected.concat());
            assert_eq!((found.len(), model.columns.concat()), (expected.len(), "abcd".into()));
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{name}");
        }
    }
}

#[test]
fn a_model_with_levels_and_gaps_agrees_with_python() {
    #[derive(Deserialize)]
    struct Table {
        data: Vec<(Option<f64>, Option<f64>, Option<String>)>,
        outputs: BTreeMap<String, Vec<f64>>,
    }

    let folder = saved().join("format-2/tables");
    let read = |name: &str| fs::read_to_string(folder.join(format!("{name}.json"))).unwrap();
    let Table { data, outputs } = serde_json::from_str(&read("expected")).unwrap();
    let numbers = Array2::from_shape_fn((data.len(), 2), |(i, j)| {
        [data[i].0, data[i].1][j].unwrap_or(f64::NAN)
    });
    let kind: Categories = data.iter().map(|row| row.2.as_deref()).collect();
    let columns = vec![numbers.column(0).into(), numbers.column(1).into(), (&kind).into()];
    let x = Matrix::from_columns(columns).unwrap();
    for (name, expected) in outputs {
        let model = Model::from_json(&read(&name)).unwrap();
        let found = match model.rule {
            Some(_) => model.predict(x.clone(), &Execution::default()),
            None => model.reduction.transform(x.clone()),
        };
        let found = found.unwrap();
        assert_eq!(found.len(), expected.len());
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{name}");
    }
}

#[test]
fn damaged_and_newer_files_are_refused() {
    let text = fs::read_to_string(saved().join("format-1/NLPFC.json")).unwrap();
    let newer = text.replace("\"format_version\":1", "\"format_version\":99");
    assert!(matches!(Model::from_json(&newer), Err(Error::NewerFormat { found: 99, .. })));
    let damaged = [
        text[..text.len() / 2].into(),
        text.replace("[2,4]", "[4,2]"),
        text.replace("\"quadratic\"", "\"quadrat1c\""),
        "[]".into(),
    ];
    for text in damaged {
        assert!(matches!(Model::from_json(&text), Err(Error::Damaged(_))), "{text}");
    }
}

#[test]
fn a_fit_with_infinite_degrees_of_freedom_survives_json() {
    let (x, y) = suffice::datasets::single_index(300, 5);
    let fit = Nlpfc::default().errors(Errors::Normal).fit(&Data::new(x.view(), y.view())).unwrap();
    let restored: Fit<NlpfcDetails> =
        serde_json::from_str(&serde_json::to_string(&fit).unwrap()).unwrap();
    assert_eq!((restored.nu, &restored.reduction), (Some(f64::INFINITY), &fit.reduction));
    assert_eq!(serde_json::to_value(restored).unwrap(), serde_json::to_value(fit).unwrap());
}
