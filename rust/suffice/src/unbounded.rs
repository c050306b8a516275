//! Serialising a number that may be infinite, as nu is for normal errors. JSON has no such number.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Unbounded {
    Finite(f64),
    Infinite,
}

impl From<f64> for Unbounded {
    fn from(value: f64) -> Self {
        if value == f64::INFINITY { Self::Infinite } else { Self::Finite(value) }
    }
}

impl From<Unbounded> for f64 {
    fn from(value: Unbounded) -> Self {
        if let Unbounded::Finite(value) = value { value } else { Self::INFINITY }
    }
}

pub(crate) fn serialize<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
    Unbounded::from(*value).serialize(to)
}

pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<f64, D::Error> {
    Unbounded::deserialize(from).map(f64::from)
}

pub(crate) mod optional {
    use super::{Deserialize, Deserializer, Serialize, Serializer, Unbounded};

    pub(crate) fn serialize<S: Serializer>(value: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
        value.map(Unbounded::from).serialize(to)
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<f64>, D::Error> {
        Ok(Option::<Unbounded>::deserialize(from)?.map(f64::from))
    }
}
