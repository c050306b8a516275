//! What is to be predicted, and by which rule.

use serde::Deserialize;

/// How a numeric y is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegressorRule {
    /// The best of the others on held-out rows, which also calibrate it.
    #[default]
    Auto,
    /// A smooth surface over the reducer's output, calibrated on held-out rows.
    Link,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
    /// [`Forward`](super::Forward) regression.
    Forward,
}

/// How a class is predicted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassifierRule {
    /// The best of the others on held-out rows, which also calibrate it.
    #[default]
    Auto,
    /// A smooth surface for each class, calibrated on held-out rows.
    Link,
    /// Quadratic discriminant analysis on the reducer's output.
    #[serde(rename = "qda")]
    Discriminant,
    /// Cook's rule under the reducer's model, for NLPFC, PFC and LAD.
    Inverse,
}

/// A kind of y, with the rule for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// A number.
    Regress(RegressorRule),
    /// A class, of which each distinct y is one.
    Classify(ClassifierRule),
}

/// One kind of rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Forward,
    Discriminant,
    Inverse,
    Link,
}

impl Task {
    /// The rules to choose from, in order of preference.
    pub(crate) fn kinds(self) -> &'static [Kind] {
        use {ClassifierRule as Class, RegressorRule as Number};
        match self {
            Self::Regress(Number::Auto) => &[Kind::Forward, Kind::Inverse, Kind::Link],
            Self::Classify(Class::Auto) => &[Kind::Link, Kind::Inverse, Kind::Discriminant],
            Self::Regress(Number::Forward) => &[Kind::Forward],
            Self::Classify(Class::Discriminant) => &[Kind::Discriminant],
            Self::Regress(Number::Inverse) | Self::Classify(Class::Inverse) => &[Kind::Inverse],
            Self::Regress(Number::Link) | Self::Classify(Class::Link) => &[Kind::Link],
        }
    }

    /// Whether the rule is rehearsed on held-out rows. A classical one that is asked for by name is
    /// left as the textbook has it.
    pub fn is_calibrated(self) -> bool {
        self.kinds().contains(&Kind::Link)
    }

    pub(crate) fn has_classes(self) -> bool {
        matches!(self, Self::Classify(_))
    }
}
