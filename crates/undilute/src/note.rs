//! Everything that a reader of a result should know, short of an error.

use serde::{Serialize, Serializer};

use crate::error::list;

/// A remark on a result. It prints, and serialises, as a sentence. Rows are numbered from 1.
// The derive gives each variant its message in place, as it does for `Error`.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents it")]
pub enum Note {
    #[error("dropped {} with a missing value in: {}", count(*.rows, "row"), with_counts(.columns))]
    RowsDropped { rows: usize, columns: Vec<(String, usize)> },
    #[error("left out {} of zero weight", count(*.rows, "row"))]
    ZeroWeights { rows: usize },
    #[error(
        "the weights in '{column}' are whole numbers, and were taken as sampling weights; if they \
         count observations use --frequency, and if they count trials use --trials"
    )]
    WholeWeights { column: String },
    #[error(
        "the clusters leave only {} of freedom, too few to trust the standard errors; if they are \
         numbered within strata, give --design-strata",
        count(*.freedom, "degree")
    )]
    FewClusters { freedom: usize },
    #[error(
        "set aside {}, which only names or numbers the rows; list it in --predictors to fit it",
        list(.columns)
    )]
    RowIdentifiers { columns: Vec<String> },
    #[error(
        "set aside '{column}', which repeats the noisy '{noisy}', error and all; as an exact \
         predictor it would cancel the correction"
    )]
    CopyOfNoisy { column: String, noisy: String },
    #[error("left out as constant: {}", list(.columns))]
    Constant { columns: Vec<String> },
    #[error("'{column}' is constant, so it serves as the intercept and is not penalised")]
    ConstantAsIntercept { column: String },
    #[error(
        "in column '{column}', '{}' was read as '{}'{}, as they differ only in case, spacing or \
         Unicode form; --text '{column}' keeps labels exact",
        .variant.escape_debug(), .label.escape_debug(), and_more(*.others, "spelling")
    )]
    LabelsMerged { column: String, variant: String, label: String, others: usize },
    #[error(
        "'{column}' is text with {labels} labels, each of which became a predictor; if it names \
         subjects, group by it or exclude it, and if it holds dates, give them as numbers"
    )]
    ManyLabels { column: String, labels: usize },
    #[error(
        "row {row}: kept {value} in column '{column}', far from its other values; give \
         --na '{column}={value}' if it means missing"
    )]
    PossibleCode { column: String, row: usize, value: f64 },
    #[error(
        "row {row} dominates column '{column}': its {value} makes up {:.0}% of the variance; \
         check it, or try --log{}",
        100.0 * .share, and_more(*.others, "such column")
    )]
    DominantRow { column: String, row: usize, value: f64, share: f64, others: usize },

    #[error(
        "'{column}' is coded 1 and 2, and 2 was taken as the event; give --event 1 if 1 means yes"
    )]
    EventIsTwo { column: String },
    #[error("the event is '{event}', so a ratio above 1 means less chance of '{other}'")]
    UnusualEvent { event: String, other: String },
    #[error(
        "'{column}' has only three values, and was fitted by linear regression; if they are \
         categories, --event sets one against the rest, and for counts use --family poisson"
    )]
    ThreeValuedResponse { column: String },
    #[error(
        "'{column}' looks like counts, and was fitted by linear regression; consider \
         --family poisson"
    )]
    CountResponse { column: String },

    #[error(
        "the error stated for all predictors was also applied to {}; name any that are exact in \
         --error-free",
        list(.columns)
    )]
    PerhapsErrorFree { columns: Vec<String> },
    #[error(
        "left out because their estimated error is as large as their variance: {}",
        list(.columns)
    )]
    NoSignal { columns: Vec<String> },
    #[error(
        "the error leaves too little signal to separate the effects of {}; do not rely on which \
         of them is in the model, or on its coefficient",
        list(.columns)
    )]
    Inseparable { columns: Vec<String> },
    #[error(
        "the readings of {} shift from one occasion to another; the estimate of their error \
         allows for that",
        list(.columns)
    )]
    Drift { columns: Vec<String> },
    #[error(
        "the spread of the replicates grows with their mean for {}, so the error is not additive \
         on this scale; --log or --log1p usually cures that",
        if .columns.is_empty() { "the replicated columns as a whole".into() } else { list(.columns) }
    )]
    ErrorGrowsWithMean { columns: Vec<String> },
    #[error(
        "the spread of the replicates differs by outcome for {}, but the correction assumes that \
         it does not; --log or --log1p may cure that",
        list(.columns)
    )]
    DifferentialError { columns: Vec<String> },

    #[error(
        "screening on all rows kept {kept} of {of} predictors{}",
        if *.nonresponse { "; the coefficients describe the respondents, who may differ from the rest" } else { "" }
    )]
    Screened { kept: usize, of: usize, nonresponse: bool },
    #[error("the folds were not used, because nothing in this fit is cross-validated")]
    FoldsUnused,
    #[error(
        "the path is on a grid, as one with factors or other whole terms has no knots for LARS to find"
    )]
    NoKnots,
    #[error("the path ends after {points} of its points: {why}")]
    PathEnded { points: usize, why: optim::Stop },
    #[error(
        "cross-validation covers the first {validated} of {points} points, which every fold reached"
    )]
    PartlyValidated { validated: usize, points: usize },
    #[error(
        "cross-validation leaves out {folds} of its {of} folds, without whose rows the path ends \
         early"
    )]
    FoldsLeftOut { folds: usize, of: usize },
    #[error("the {initial} initial fit was passed over: {why}")]
    InitialFitFailed { initial: String, why: String },
    #[error(
        "because of separation by {} the likelihood has no maximum, so the coefficients have \
         Firth's penalty; trust their signs more than their sizes",
        list(.columns)
    )]
    Firth { columns: Vec<String> },
    #[error(
        "the sampler did not settle: probabilities have a Monte Carlo error of up to {error:.2}; \
         compare another --seed"
    )]
    Unsettled { error: f64 },
    #[error(
        "the posterior reached its limit on the number of effects, so the truth may not be sparse"
    )]
    NotSparse,
    #[error(
        "because of separation by {}, only the prior keeps the estimates finite; trust their signs \
         more than their sizes",
        list(.columns)
    )]
    SeparationInPosterior { columns: Vec<String> },
    #[error("there are no standard errors, because {why}")]
    NoStandardErrors { why: &'static str },
    #[error("there are no intervals, because {why}")]
    NoIntervals { why: String },
    #[error(
        "the counts vary {dispersion:.1} times as much as Poisson ones, so the intervals are \
         quasi-Poisson, as are the p-values: less sure than the standard errors imply"
    )]
    Overdispersion { dispersion: f64 },
    #[error("the random effects are on the boundary: a variance is 0, or a correlation is ±1")]
    SingularRandomEffects,
    #[error("the variance between subjects cannot be trusted, because {why}")]
    DoubtfulVariance { why: String },
    #[error(
        "the subjects differ too much for Laplace's approximation, so their slopes were integrated \
         by quadrature; glmer's estimates will differ"
    )]
    SlopesByQuadrature,
    #[error(
        "the hazards of {} are clearly not proportional, so each hazard ratio is an average over \
         time; stratify by a factor, or split the follow-up",
        list(.columns)
    )]
    NotProportional { columns: Vec<String> },
    #[error(
        "the strata are small for a model of blank or noisy predictors, so effects may be about \
         {:.0}% too weak; merge strata if you can",
        100.0 * .share
    )]
    SmallStrata { share: f64 },

    #[error(
        "column '{column}' lies far outside the range that was fitted, {} to {}, in {}, such as \
         {value} in row {row}; check its units",
        .range[0], .range[1], count(*.rows, "row")
    )]
    OutsideRange { column: String, range: [f64; 2], rows: usize, row: usize, value: f64 },
    #[error(
        "there is no column {}, so '{column}' rests on fewer readings, and is noisier, than when \
         it was fitted",
        list(.absent)
    )]
    AbsentReadings { column: String, absent: Vec<String> },
    #[error(
        "{rows} of {of} rows have no '{group}' that the model knows, so they get the population's mean"
    )]
    NewSubjects { group: String, rows: usize, of: usize },
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A note on some columns, unless there are none.
pub(crate) fn about(columns: Vec<String>, note: fn(Vec<String>) -> Note) -> Option<Note> {
    (!columns.is_empty()).then(|| note(columns))
}

/// A number with its noun, in the plural if need be.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A value to seven digits, which hides the rounding of a transform that was undone.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.6e}").parse().unwrap_or(value)
}

fn and_more(others: usize, noun: &str) -> String {
    match others {
        0 => String::new(),
        _ => format!(" (and {})", count(others, &format!("more {noun}"))),
    }
}

fn with_counts(columns: &[(String, usize)]) -> String {
    const SHOWN: usize = 12;
    let shown = columns.iter().take(SHOWN).map(|(name, blanks)| format!("{name} ({blanks})"));
    Vec::from_iter(shown).join(", ") + &and_more(columns.len().saturating_sub(SHOWN), "column")
}
