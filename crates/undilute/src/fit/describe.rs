//! What a fit has to say about its data, whichever estimator ran.

use super::{Findings, Problem};
use crate::error::list;
use crate::noise::reliability;

pub(super) fn describe_data(problem: &Problem, findings: &mut Findings) {
    let (data, sample, notes) = (problem.data, problem.sample, &mut findings.notes);
    let columns = 0..data.features.names.len();
    let mut constant =
        data.features.named(columns.clone().filter(|&column| sample.inverse_scale(column) == 0.0));
    constant.extend_from_slice(&data.features.single_label);
    if !constant.is_empty() {
        notes.push(format!("left out as constant: {}", list(&constant)));
    }
    let options = problem.plan.options;
    let has_folds = options.folds.is_some() || options.fold_column.is_some();
    if has_folds && (findings.path.is_empty() || !options.may_cross_validate()) {
        notes.push(
            "the folds were not used, because nothing in this fit is cross-validated".to_owned(),
        );
    }
    for (name, labels) in &data.features.many_labels {
        notes.push(format!(
            "'{name}' is text with {labels} labels, each of which became a predictor; if it names \
             subjects, group by it or exclude it, and if it holds dates, give them as numbers"
        ));
    }
    if let Some(survivors) = &data.survivors {
        let (kept, of) = (survivors.kept(), survivors.candidates);
        let unanswered =
            data.rows.dropped.columns.iter().any(|blank| blank.0 == data.response.name);
        let caveat = "; the coefficients describe the respondents, who may differ from the rest";
        let caveat = if unanswered { caveat } else { "" };
        notes.push(format!("screening on all rows kept {kept} of {of} predictors{caveat}"));
    }
    let Some(noise) = &problem.noise else { return };
    let shares = columns.clone().map(|column| (column, reliability(&noise.whole, sample, column)));
    let shares = Vec::from_iter(shares.filter(|share| share.1 < 1.0));
    let lost =
        data.features.named(shares.iter().filter(|share| share.1 <= 0.0).map(|share| share.0));
    if !lost.is_empty() {
        notes.push(format!(
            "left out because their estimated error is as large as their variance: {}",
            list(&lost)
        ));
    }
    let unseparated = data.features.named(findings.correction.unseparated.iter().copied());
    if !unseparated.is_empty() {
        notes.push(format!(
            "the error leaves too little signal to separate the effects of {}; do not rely on \
             which of them is in the model, or on its coefficient",
            list(&unseparated)
        ));
    }
    notes.extend(noise.doubts(data));
    findings.correction.reliability =
        shares.into_iter().map(|(column, share)| (column, share.max(0.0))).collect();
    findings.correction.correlated = noise.correlated(columns.len());
}
