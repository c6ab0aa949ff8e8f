//! What a method, a likelihood or a solver declares that it takes. Refusals follow from that.

use strum::{EnumIter, IntoEnumIterator};

use super::{BinomialLoss, Family, Options, Penalty, Solver, Start, Tune};
use crate::error::{Error, Result};

/// Something that a caller may ask for, and that not every method can do. A new one is refused
/// until a declaration lists it.
#[derive(Clone, Copy, PartialEq, EnumIter)]
pub(crate) enum Feature {
    MeasurementError,
    Group,
    Survival,
    Weights,
    /// Clusters or strata.
    Design,
    /// Frequencies or trials.
    Frequency,
    Lars,
    /// The elastic net, SCAD or MCP.
    OtherPenalty,
    Lambda,
    /// An ℓ1 ball, as the elbow and a start at the lasso also need.
    Radius,
    WeightedScore,
    Pivot,
    Posterior,
    /// Any rule that chooses among the points of a path.
    Tuning,
}

impl Feature {
    /// Its name in a refusal, if the options ask for it.
    fn asked_for(self, options: &Options) -> Option<String> {
        let (penalty, tune) = (options.penalty, options.tuning());
        let (asked, name) = match self {
            Self::MeasurementError => (options.error.is_stated(), "measurement error".into()),
            Self::Group => (options.group.is_some(), "a group".into()),
            Self::Weights => (options.weights.is_some(), "weights".into()),
            Self::Survival => (options.time.is_some(), "a time to an event".into()),
            Self::Design => (options.has_design(), "clusters or design strata".into()),
            Self::Frequency => (options.is_aggregated(), "frequencies or trials".into()),
            Self::Lars => (options.solver == Solver::Lars, "the LARS solver".into()),
            Self::OtherPenalty => (
                matches!(penalty, Penalty::ElasticNet | Penalty::Scad | Penalty::Mcp),
                format!("penalty {penalty}"),
            ),
            Self::Lambda => (!options.lambda.is_empty(), "lambda".into()),
            Self::Radius => (
                !options.radius.is_empty() || tune == Tune::Elbow || options.start == Start::Lasso,
                "a radius or a path of radii".into(),
            ),
            Self::WeightedScore => {
                (options.loss == Some(BinomialLoss::WeightedScore), "the weighted score".into())
            }
            Self::Posterior => (tune == Tune::Posterior, format!("tuning by {tune}")),
            Self::Pivot => (tune == Tune::Pivot, format!("tuning by {tune}")),
            Self::Tuning => (
                !matches!(tune, Tune::None | Tune::Pivot | Tune::Posterior),
                format!("tuning by {tune}"),
            ),
        };
        asked.then_some(name)
    }
}

pub(crate) enum Families {
    All,
    Gaussian,
    /// Those with a corrected loss or score.
    Correctable,
}

/// A declaration of what can be combined with one part of a fit.
pub(crate) struct Support {
    pub name: &'static str,
    pub families: Families,
    pub features: &'static [Feature],
    /// What to use when this cannot be.
    pub instead: &'static str,
}

impl Support {
    /// Refuses the first thing that is asked for and not taken. The family may be unknown as yet.
    pub fn check(&self, options: &Options, family: Option<&Family>) -> Result<()> {
        let other_family = family.and_then(|family| match self.families {
            Families::All => None,
            Families::Gaussian => {
                (!matches!(family, Family::Gaussian)).then(|| format!("the {family} family"))
            }
            Families::Correctable => (!family.is_binomial()
                && !family.likelihood().has_correction())
            .then(|| format!("the {family} family, which has no corrected loss")),
        });
        let mut others = Feature::iter().filter(|feature| !self.features.contains(feature));
        match others.find_map(|feature| feature.asked_for(options)).or(other_family) {
            Some(feature) => {
                Err(Error::Unsupported { method: self.name, feature, instead: self.instead })
            }
            None => Ok(()),
        }
    }
}
