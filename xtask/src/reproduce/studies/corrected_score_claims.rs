//! The corrected-score paper's claims, each judged by a rule that does not depend on the results.

use std::cmp::Ordering;

use super::corrected_score::{
    CS_LASSOS, ERROR, FALSE_POSITIVES, LASSO_1SE, LASSO_MIN, TRUE_POSITIVES, WS_LASSO,
};
use crate::reproduce::report::{Report, table};
use crate::reproduce::results::{Goal, Results};
use crate::reproduce::sample::Sample;

struct Claim {
    statement: &'static str,
    /// What each advantage of a case is.
    columns: Vec<String>,
    /// Each case's name, and CsLasso's advantages in it. The claim is that all are positive.
    cases: Vec<(String, Vec<Sample>)>,
    /// The number of cases in which the claim need not hold.
    exceptions: usize,
}

/// `Greater` if every advantage is clear, `Less` if any is clearly a disadvantage.
fn outcome(advantages: &[Sample]) -> Ordering {
    advantages.iter().map(Sample::clear_sign).min().unwrap_or(Ordering::Equal)
}

impl Claim {
    fn verdict(&self) -> String {
        let count = |sign| self.cases.iter().filter(|case| outcome(&case.1) == sign).count();
        let (holds, fails, cases) =
            (count(Ordering::Greater), count(Ordering::Less), self.cases.len());
        let verdict = if holds + self.exceptions >= cases {
            "borne out"
        } else if fails > self.exceptions {
            "not borne out"
        } else {
            "undecided"
        };
        format!("**{verdict}**: holds in {holds} of {cases}, fails in {fails}")
    }

    fn evidence(&self) -> String {
        let columns = self.columns.iter().map(String::as_str);
        let rows = self.cases.iter().map(|(name, advantages)| {
            let outcome = match outcome(advantages) {
                Ordering::Greater => "holds",
                Ordering::Equal => "undecided",
                Ordering::Less => "fails",
            };
            let cells = advantages.iter().map(|advantage| advantage.mean_text(2));
            [name.clone(), outcome.to_owned()].into_iter().chain(cells).collect()
        });
        table(["case", "outcome"].into_iter().chain(columns), rows)
    }
}

/// The claims about one form of CsLasso. The designs come in pairs: less error, then more.
fn claims(results: &Results, method: &str) -> [Claim; 4] {
    let designs = || 0..results.settings.len();
    let (more_true, name) = (Goal::Most(TRUE_POSITIVES), |design: usize| &results.settings[design]);
    let advantage = |design, rival, goal| results.advantage(design, method, rival, goal);
    let in_each_design = |comparisons: &[(&'static str, Goal)]| {
        let all = |design| comparisons.iter().map(|it| advantage(design, it.0, it.1)).collect();
        designs().map(|design| (name(design).clone(), all(design))).collect()
    };
    let selects_better = |statement, rival| Claim {
        statement,
        columns: vec!["more true positives".into(), "fewer false positives".into()],
        cases: in_each_design(&[(rival, more_true), (rival, Goal::Least(FALSE_POSITIVES))]),
        exceptions: 0,
    };
    let lassos = [LASSO_MIN, LASSO_1SE];
    let smaller_losses = |low: usize| {
        let high = low + 1;
        let gain =
            |rival| advantage(high, rival, more_true).minus(&advantage(low, rival, more_true));
        (format!("{} → {}", name(low), name(high)), lassos.map(gain).into())
    };
    let rivals = [LASSO_MIN, LASSO_1SE, WS_LASSO];
    [
        selects_better(
            "1a. More true and fewer false positives than the lasso at its CV minimum",
            LASSO_MIN,
        ),
        selects_better("1b. The same, against the lasso by the 1-SE rule", LASSO_1SE),
        Claim {
            statement: "2. Loses fewer true positives as the error grows",
            columns: lassos.map(|rival| format!("fewer lost than {rival}")).into(),
            cases: designs().step_by(2).map(smaller_losses).collect(),
            exceptions: 0,
        },
        Claim {
            statement: "3. The lowest error in almost all cases",
            columns: rivals.map(|rival| format!("less error than {rival}")).into(),
            cases: in_each_design(&rivals.map(|rival| (rival, Goal::Least(ERROR)))),
            exceptions: 1,
        },
    ]
}

pub fn judge(results: &Results, report: &mut Report) {
    let by_form = CS_LASSOS.map(|method| claims(results, method));
    let rows = by_form[0].iter().enumerate().map(|(index, claim)| {
        let verdicts = by_form.iter().map(|claims| claims[index].verdict());
        [claim.statement.to_owned()].into_iter().chain(verdicts).collect()
    });
    report.section("The paper's claims", RULES);
    report.text(&table(["claim"].into_iter().chain(CS_LASSOS), rows));
    report.text(&format!("The advantages of {} follow; a positive one favours it.", CS_LASSOS[0]));
    for claim in &by_form[0] {
        report.text(&format!("### {}\n\n{}", claim.statement, claim.evidence()));
    }
}

const RULES: &str = "\
The corrected-score paper makes three claims for CsLasso; the first is tested against both rules
for the lasso. We test them on our designs with n = 200, so a verdict speaks of these designs, not
of the paper's own. A claim *holds* in a case if each of its advantages is more than two standard
errors above zero, and *fails* if any is as far below. It is borne out if it holds in every case,
and not if it fails in any. \"Almost all\" allows one exception.";

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on cases of two advantages each, whose standard errors are 0.1.
    fn verdict(cases: &[[f64; 2]], exceptions: usize) -> String {
        let sample = |mean: f64| Sample([Some(mean - 0.3), Some(mean + 0.3)].repeat(5));
        let cases = cases.iter().map(|means| (String::new(), means.map(sample).into())).collect();
        Claim { statement: "", columns: Vec::new(), cases, exceptions }.verdict()
    }

    #[test]
    fn a_claim_needs_every_advantage_to_be_clear() {
        let (holds, unclear, fails) = ([1.0, 1.0], [1.0, 0.1], [1.0, -1.0]);
        assert_eq!(verdict(&[holds, holds], 0), "**borne out**: holds in 2 of 2, fails in 0");
        assert_eq!(verdict(&[holds, unclear], 0), "**undecided**: holds in 1 of 2, fails in 0");
        assert_eq!(verdict(&[holds, fails], 0), "**not borne out**: holds in 1 of 2, fails in 1");
        assert_eq!(verdict(&[holds, fails], 1), "**borne out**: holds in 1 of 2, fails in 1");
    }
}
