//! The named alternatives among the options of a screening.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::choices::choices;

choices! {
    /// What screening ranks columns by. Every score is a squared correlation.
    #[derive(Default)]
    pub enum Statistic {
        /// Distance correlation, which sees any kind of dependence.
        #[default]
        Dcor,
        /// Its bias-corrected form.
        DcorCorrected,
        /// Pearson's correlation.
        Pearson,
        /// Spearman's rank correlation.
        Spearman,
    }

    /// What screening does about a missing response.
    #[derive(Default)]
    pub enum Impute {
        /// The complete rows are scored, and the columns that best explain who responds gain a little.
        #[default]
        Combined,
        /// It is the mean of the observed responses.
        Mean,
        /// It is zero, which makes the ranking depend on the response's origin.
        Zero,
        /// The row is left out.
        Drop,
    }
}

impl Statistic {
    /// How a report names it.
    pub fn description(self) -> &'static str {
        match self {
            Self::Dcor => "distance correlation",
            Self::DcorCorrected => "distance correlation, bias-corrected",
            Self::Pearson => "Pearson correlation",
            Self::Spearman => "Spearman correlation",
        }
    }
}

impl Impute {
    /// What a report says of the rows that have no response.
    pub fn description(self) -> &'static str {
        match self {
            Self::Combined => "count through what predicts a missing response",
            Self::Mean => "count through the centred missing indicator",
            Self::Zero => "count as zero",
            Self::Drop => "were left out",
        }
    }
}
